namespace Orlop;

/// <summary>Element types, numbered as in ONNX. Any other has its number and no name.</summary>
public enum TensorElementType
{
#pragma warning disable CS1591 // The names say it all.
    Float = 1,
    UInt8 = 2,
    Int8 = 3,
    UInt16 = 4,
    Int16 = 5,
    Int32 = 6,
    Int64 = 7,
    String = 8,
    Bool = 9,
    Float16 = 10,
    Double = 11,
    UInt32 = 12,
    UInt64 = 13,
    Complex64 = 14,
    Complex128 = 15,
    BFloat16 = 16,
    DataTypeMax = 17,
#pragma warning restore CS1591
}
