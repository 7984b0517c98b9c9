namespace Orlop;

/// <summary>A tensor whose elements lie side by side in one block of memory.</summary>
public class DenseTensor<T> : Tensor<T>
{
    /// <summary>Makes a vector of default elements.</summary>
    public DenseTensor(int length)
        : base(length) => Buffer = new T[length];

    /// <summary>Makes a tensor of default elements.</summary>
    public DenseTensor(ReadOnlySpan<int> dimensions, bool reverseStride = false)
        : base(dimensions, reverseStride) => Buffer = new T[Length];

    /// <summary>Makes a tensor over the memory, with no copy.</summary>
    public DenseTensor(Memory<T> memory, ReadOnlySpan<int> dimensions, bool reverseStride = false)
        : base(dimensions, reverseStride)
    {
        if (memory.Length != Length)
        {
            throw new ArgumentException(
                $"the shape has {Length} elements, but there are {memory.Length}");
        }
        Buffer = memory;
    }

    /// <summary>The elements.</summary>
    public Memory<T> Buffer { get; }

    /// <inheritdoc/>
    public override T GetValue(int index) => Buffer.Span[index];

    /// <inheritdoc/>
    public override void SetValue(int index, T value) => Buffer.Span[index] = value;

    /// <inheritdoc/>
    public override void Fill(T value) => Buffer.Span.Fill(value);

    /// <inheritdoc/>
    public override Tensor<T> Clone() => ToDenseTensor();

    /// <inheritdoc/>
    public override Tensor<TResult> CloneEmpty<TResult>(ReadOnlySpan<int> dimensions) =>
        new DenseTensor<TResult>(dimensions, IsReversedStride);

    /// <inheritdoc/>
    public override Tensor<T> Reshape(ReadOnlySpan<int> dimensions)
    {
        try
        {
            return new DenseTensor<T>(Buffer, dimensions, IsReversedStride);
        }
        catch (ArgumentException error) when (error.ParamName is null)
        {
            throw new ArgumentException(error.Message, nameof(dimensions));
        }
    }

    /// <inheritdoc/>
    protected override void CopyTo(T[] array, int arrayIndex)
    {
        RequireRoom(array, arrayIndex);
        Buffer.Span.CopyTo(array.AsSpan(arrayIndex));
    }
}
