using System.Globalization;

namespace Orlop;

/// <summary>Makes special matrices.</summary>
public static class Tensor
{
    /// <summary>A square matrix with ones on its diagonal.</summary>
    public static Tensor<T> CreateIdentity<T>(int size, bool columMajor = false) =>
        CreateIdentity(size, columMajor, (T)One(typeof(T)));

    /// <summary>A square matrix with the given value on its diagonal.</summary>
    public static Tensor<T> CreateIdentity<T>(int size, bool columMajor, T oneValue)
    {
        var identity = new DenseTensor<T>([size, size], columMajor);
        for (int i = 0; i < size; i++)
        {
            identity[i, i] = oneValue;
        }
        return identity;
    }

    /// <summary>A square tensor with this diagonal, which a positive offset moves right.</summary>
    public static Tensor<T> CreateFromDiagonal<T>(Tensor<T> diagonal, int offset = 0)
    {
        ArgumentNullException.ThrowIfNull(diagonal);
        if (diagonal.Rank == 0)
        {
            throw new ArgumentException("a scalar is no diagonal", nameof(diagonal));
        }
        int length = diagonal.Dimensions[0], size = length + Math.Abs(offset);
        Tensor<T> square = diagonal.CloneEmpty([size, size, .. diagonal.Dimensions[1..]]);
        for (int i = 0; i < length; i++)
        {
            diagonal.CopyBlock(i, square, square.PlaceOnDiagonal(i, offset), square.BlockSize);
        }
        return square;
    }

    private static object One(Type type) => type switch
    {
        _ when type == typeof(Float16) => Float16.One,
        _ when type == typeof(BFloat16) => BFloat16.One,
        _ when type == typeof(Half) => Half.One,
        _ => Convert.ChangeType(1, type, CultureInfo.InvariantCulture),
    };
}

// A tensor as a matrix over its first two dimensions, whose entries are blocks of the others.
public abstract partial class Tensor<T>
{
    internal int BlockSize => _dimensions.Skip(2).Aggregate(1, (count, size) => count * size);

    /// <summary>A copy of a diagonal, which a positive offset moves right.</summary>
    public Tensor<T> GetDiagonal(int offset = 0)
    {
        RequireMatrix();
        int length = Math.Min(
            _dimensions[0] - Math.Max(-offset, 0), _dimensions[1] - Math.Max(offset, 0));
        if (length <= 0)
        {
            throw new ArgumentException("that diagonal lies outside the tensor", nameof(offset));
        }
        Tensor<T> diagonal = CloneEmpty([length, .. Dimensions[2..]]);
        for (int i = 0; i < length; i++)
        {
            CopyBlock(PlaceOnDiagonal(i, offset), diagonal, i, BlockSize);
        }
        return diagonal;
    }

    /// <summary>A copy with only what is on and below a diagonal.</summary>
    public Tensor<T> GetTriangle(int offset = 0) => GetTriangle(offset, upper: false);

    /// <summary>A copy with only what is on and above a diagonal.</summary>
    public Tensor<T> GetUpperTriangle(int offset = 0) => GetTriangle(offset, upper: true);

    /// <summary>A copy with only what is on a diagonal, and on one side of it.</summary>
    public Tensor<T> GetTriangle(int offset, bool upper)
    {
        RequireMatrix();
        Tensor<T> triangle = CloneEmpty();
        int columns = _dimensions[1], blockSize = BlockSize;
        for (int place = 0; place < _dimensions[0] * columns; place++)
        {
            int diagonal = (place % columns) - (place / columns);
            if (upper ? diagonal >= offset : diagonal <= offset)
            {
                CopyBlock(place, triangle, place, blockSize);
            }
        }
        return triangle;
    }

    internal int PlaceOnDiagonal(int index, int offset) =>
        ((index + Math.Max(-offset, 0)) * _dimensions[1]) + index + Math.Max(offset, 0);

    internal void CopyBlock(int from, Tensor<T> target, int to, int size)
    {
        for (int i = 0; i < size; i++)
        {
            T element = GetValue(OffsetOfRowMajor((from * size) + i));
            target.SetValue(target.OffsetOfRowMajor((to * size) + i), element);
        }
    }

    private void RequireMatrix()
    {
        if (Rank < 2)
        {
            throw new InvalidOperationException($"a tensor of rank {Rank} has no diagonals");
        }
    }
}
