namespace Orlop;

/// <summary>Arithmetic on the shapes of row-major tensors.</summary>
public static class ShapeUtils
{
    /// <summary>The number of elements.</summary>
    public static long GetSizeForShape(ReadOnlySpan<long> shape)
    {
        long count = 1;
        foreach (long size in shape)
        {
            count = size >= 0
                ? checked(count * size)
                : throw new ArgumentOutOfRangeException(nameof(shape), "a size is negative");
        }
        return count;
    }

    /// <summary>How far apart neighbours along each dimension are.</summary>
    public static long[] GetStrides(ReadOnlySpan<long> dimensions)
    {
        var strides = new long[dimensions.Length];
        long stride = 1;
        for (int axis = strides.Length - 1; axis >= 0; axis--)
        {
            strides[axis] = stride;
            stride = dimensions[axis] >= 0
                ? checked(stride * dimensions[axis])
                : throw new ArgumentException("a size is negative", nameof(dimensions));
        }
        return strides;
    }

    /// <summary>An element's place, leaving out the dimensions before the one given.</summary>
    public static long GetIndex(
        ReadOnlySpan<long> strides, ReadOnlySpan<long> indices, int startFromDimension = 0)
    {
        long index = 0;
        for (int axis = startFromDimension; axis < indices.Length; axis++)
        {
            index += strides[axis] * indices[axis];
        }
        return index;
    }
}
