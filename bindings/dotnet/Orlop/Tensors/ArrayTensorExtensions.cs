namespace Orlop;

/// <summary>Tensors from arrays. The elements are copied.</summary>
public static class ArrayTensorExtensions
{
    /// <summary>A vector with a copy of the array.</summary>
    public static DenseTensor<T> ToTensor<T>(this T[] array)
    {
        ArgumentNullException.ThrowIfNull(array);
        return new(array.ToArray(), [array.Length]);
    }

    /// <inheritdoc cref="ToTensor{T}(Array, bool)"/>
    public static DenseTensor<T> ToTensor<T>(this T[,] array, bool reverseStride = false) =>
        ToTensor<T>((Array)array, reverseStride);

    /// <inheritdoc cref="ToTensor{T}(Array, bool)"/>
    public static DenseTensor<T> ToTensor<T>(this T[,,] array, bool reverseStride = false) =>
        ToTensor<T>((Array)array, reverseStride);

    /// <inheritdoc cref="ToTensor{T}(Array, bool)"/>
    public static DenseTensor<T> ToTensor<T>(this T[,,,] array, bool reverseStride = false) =>
        ToTensor<T>((Array)array, reverseStride);

    /// <summary>A tensor with the array's shape, and a copy of its elements.</summary>
    public static DenseTensor<T> ToTensor<T>(this Array array, bool reverseStride = false)
    {
        var tensor = new DenseTensor<T>(DimensionsOf(array), reverseStride);
        int position = 0;
        foreach (T element in array)
        {
            tensor.SetValue(tensor.OffsetOfRowMajor(position++), element);
        }
        return tensor;
    }

    internal static int[] DimensionsOf(Array array)
    {
        ArgumentNullException.ThrowIfNull(array);
        return Enumerable.Range(0, array.Rank).Select(array.GetLength).ToArray();
    }
}
