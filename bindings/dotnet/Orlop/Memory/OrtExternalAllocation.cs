namespace Orlop;

/// <summary>Describes a tensor in memory that the caller keeps valid while it is bound.</summary>
public sealed class OrtExternalAllocation
{
    /// <summary>Checks that the memory can hold such a tensor.</summary>
    public OrtExternalAllocation(
        OrtMemoryInfo memInfo, long[] shape, TensorElementType elementType, IntPtr pointer,
        long sizeInBytes)
    {
        Info = memInfo;
        Shape = shape;
        ElementType = elementType;
        Pointer = pointer;
        Size = sizeInBytes;
        ToValue().Dispose();
    }

    /// <summary>The kind of memory.</summary>
    public OrtMemoryInfo Info { get; }

    /// <summary>The size of each dimension.</summary>
    public long[] Shape { get; }

    /// <summary>The element type.</summary>
    public TensorElementType ElementType { get; }

    /// <summary>The first element's address.</summary>
    public IntPtr Pointer { get; }

    /// <summary>The memory's size in bytes.</summary>
    public long Size { get; }

    internal OrtValue ToValue() =>
        OrtValue.CreateTensorValueWithData(Info, ElementType, Shape, Pointer, Size);
}
