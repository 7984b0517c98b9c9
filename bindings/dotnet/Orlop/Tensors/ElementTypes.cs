using System.Runtime.CompilerServices;
using Orlop.Interop;

namespace Orlop;

/// <summary>The one table of ONNX's element types and their managed counterparts.</summary>
internal static class ElementTypes
{
    private static readonly Row[] Rows =
    [
        new Row<float>(TensorElementType.Float),
        new Row<byte>(TensorElementType.UInt8),
        new Row<sbyte>(TensorElementType.Int8),
        new Row<ushort>(TensorElementType.UInt16),
        new Row<short>(TensorElementType.Int16),
        new Row<int>(TensorElementType.Int32),
        new Row<long>(TensorElementType.Int64),
        new Row<string>(TensorElementType.String),
        new Row<bool>(TensorElementType.Bool),
        new Row<Float16>(TensorElementType.Float16),
        new Row<double>(TensorElementType.Double),
        new Row<uint>(TensorElementType.UInt32),
        new Row<ulong>(TensorElementType.UInt64),
        new Row<BFloat16>(TensorElementType.BFloat16),
        new Row<Half>(TensorElementType.Float16), // Accepted, but results take the earlier row.
    ];

    public static Row? Find(Type type) => Array.Find(Rows, row => row.Managed == type);

    public static Row? Find(TensorElementType type) => Array.Find(Rows, row => row.Onnx == type);

    public static TensorElementType Of<T>() =>
        Cached<T>.Onnx ?? throw Errors.InvalidArgument($"ONNX has no tensors of {typeof(T).Name}");

    public static Row Require(TensorElementType type) =>
        Find(type) ?? throw Errors.NotImplemented(
            $"the element type {type} has no managed counterpart; read an OrtValue's raw data");

    public abstract class Row(TensorElementType onnx, Type managed, int size)
    {
        public TensorElementType Onnx => onnx;

        public Type Managed => managed;

        public int Size => size;

        /// <summary>A DenseTensor with a copy of the elements.</summary>
        public abstract TensorBase ToDenseTensor(TensorHandle tensor);

        /// <summary>A Dictionary with values of this row's type.</summary>
        public abstract NamedOnnxValue ToMap<TKey>(TKey[] keys, TensorHandle values)
            where TKey : notnull;
    }

    private sealed class Row<T>(TensorElementType onnx)
        : Row(onnx, typeof(T), typeof(T) == typeof(string) ? -1 : Unsafe.SizeOf<T>())
    {
        public override TensorBase ToDenseTensor(TensorHandle tensor) =>
            new DenseTensor<T>(
                tensor.ToArray<T>(), Array.ConvertAll(tensor.Shape, size => checked((int)size)));

        public override NamedOnnxValue ToMap<TKey>(TKey[] keys, TensorHandle values)
        {
            var map = new Dictionary<TKey, T>(keys.Length);
            foreach ((TKey key, T value) in keys.Zip(values.ToArray<T>()))
            {
                map[key] = value;
            }
            return NamedOnnxValue.CreateFromMap("", map);
        }
    }

    private static class Cached<T>
    {
        public static readonly TensorElementType? Onnx = Find(typeof(T))?.Onnx;
    }
}
