using Orlop.Interop;

namespace Orlop;

/// <summary>The properties that checkpoints carry, which the library keeps as tensors.</summary>
internal static unsafe class PropertyValues
{
    public static TensorHandle FromNumber<T>(T value)
        where T : unmanaged =>
        TensorHandle.Create(ElementTypes.Of<T>(), [], &value);

    public static TensorHandle FromText(string value)
    {
        ArgumentNullException.ThrowIfNull(value);
        return TensorHandle.FromStrings([], [value]);
    }

    /// <summary>A lone long, float, double or string as such, and any other as a value.</summary>
    public static object ToObject(nint borrowed)
    {
        using TensorHandle tensor = Native.orlop_tensor_retain(borrowed);
        return (tensor.Shape.Length, tensor.ElementType) switch
        {
            (0, TensorElementType.Int64) => tensor.ToArray<long>()[0],
            (0, TensorElementType.Float) => tensor.ToArray<float>()[0],
            (0, TensorElementType.Double) => tensor.ToArray<double>()[0],
            (_, TensorElementType.String) => tensor.StringAt(0),
            _ => OrtValue.Adopt(tensor.Copy()),
        };
    }
}
