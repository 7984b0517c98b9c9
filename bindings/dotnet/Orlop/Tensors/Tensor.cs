using Orlop.Interop;

namespace Orlop;

/// <summary>An array of any number of dimensions, in managed memory.</summary>
public abstract partial class Tensor<T> : TensorBase
{
    private readonly int[] _dimensions;
    private readonly int[] _strides;

    /// <summary>Describes a vector.</summary>
    protected Tensor(int length)
        : this([length], reverseStride: false)
    {
    }

    /// <summary>With reversed strides, the first index varies fastest.</summary>
    protected Tensor(ReadOnlySpan<int> dimensions, bool reverseStride)
        : base(typeof(T))
    {
        _dimensions = dimensions.ToArray();
        _strides = new int[Rank];
        IsReversedStride = reverseStride;
        int stride = 1;
        for (int i = 0; i < Rank; i++)
        {
            int axis = reverseStride ? i : Rank - 1 - i;
            if (dimensions[axis] < 0)
            {
                throw new ArgumentOutOfRangeException(nameof(dimensions), "a size is negative");
            }
            _strides[axis] = stride;
            stride = checked(stride * dimensions[axis]);
        }
        Length = stride;
    }

    /// <summary>Describes a tensor with the array's shape.</summary>
    protected Tensor(Array fromArray, bool reverseStride)
        : this(ArrayTensorExtensions.DimensionsOf(fromArray).AsSpan(), reverseStride)
    {
    }

    /// <summary>The number of elements.</summary>
    public long Length { get; }

    /// <summary>The number of dimensions; 0 for a scalar.</summary>
    public int Rank => _dimensions.Length;

    /// <summary>Whether the first index varies fastest in storage, and not the last.</summary>
    public bool IsReversedStride { get; }

    /// <summary>The size of each dimension.</summary>
    public ReadOnlySpan<int> Dimensions => _dimensions;

    /// <summary>How far apart in storage neighbours along each dimension are.</summary>
    public ReadOnlySpan<int> Strides => _strides;

    internal override bool IsPinnable =>
        this is DenseTensor<T> && !IsReversedStride && typeof(T) != typeof(string);

    private long[] Shape => Array.ConvertAll(_dimensions, size => (long)size);

    /// <summary>One element, by an index for each dimension.</summary>
    public virtual T this[params int[] indices]
    {
        get => this[new ReadOnlySpan<int>(indices ?? throw new ArgumentNullException())];
        set => this[new ReadOnlySpan<int>(indices ?? throw new ArgumentNullException())] = value;
    }

    /// <summary>One element, by an index for each dimension.</summary>
    public virtual T this[ReadOnlySpan<int> indices]
    {
        get => GetValue(OffsetOf(indices));
        set => SetValue(OffsetOf(indices), value);
    }

    /// <summary>One element, by its place in storage.</summary>
    public abstract T GetValue(int index);

    /// <summary>Sets one element, by its place in storage.</summary>
    public abstract void SetValue(int index, T value);

    /// <summary>A copy, with the same layout.</summary>
    public abstract Tensor<T> Clone();

    /// <summary>A tensor of this kind and shape, with default elements.</summary>
    public virtual Tensor<T> CloneEmpty() => CloneEmpty<T>(Dimensions);

    /// <summary>A tensor of this kind, with default elements.</summary>
    public virtual Tensor<T> CloneEmpty(ReadOnlySpan<int> dimensions) => CloneEmpty<T>(dimensions);

    /// <summary>A tensor of this kind and shape, with default elements of another type.</summary>
    public virtual Tensor<TResult> CloneEmpty<TResult>() => CloneEmpty<TResult>(Dimensions);

    /// <summary>A tensor of this kind, with default elements of another type.</summary>
    public abstract Tensor<TResult> CloneEmpty<TResult>(ReadOnlySpan<int> dimensions);

    /// <summary>The same storage under another shape.</summary>
    public abstract Tensor<T> Reshape(ReadOnlySpan<int> dimensions);

    /// <summary>Sets every element.</summary>
    public virtual void Fill(T value)
    {
        for (int i = 0; i < Length; i++)
        {
            SetValue(i, value);
        }
    }

    /// <summary>A dense copy, with the same layout.</summary>
    public virtual DenseTensor<T> ToDenseTensor()
    {
        var elements = new T[Length];
        CopyTo(elements, 0);
        return new DenseTensor<T>(elements, Dimensions, IsReversedStride);
    }

    internal override TensorHandle ToTensorHandle()
    {
        if (this is Tensor<string> strings)
        {
            return TensorHandle.FromStrings(Shape, strings.InRowOrder());
        }
        Memory<T> elements = IsPinnable ? ((DenseTensor<T>)this).Buffer : InRowOrder().ToArray();
        return TensorHandle.Pin(ElementTypes.Of<T>(), Shape, elements);
    }

    internal override void Receive(TensorHandle result, string name)
    {
        if (IsPinnable)
        {
            using var view = OrtValue.Adopt(ToTensorHandle());
            view.Receive(result, name);
            return;
        }
        result.RequireFits(ElementTypes.Of<T>(), Shape, name);
        T[] elements = result.ToArray<T>();
        for (int i = 0; i < elements.Length; i++)
        {
            SetValue(OffsetOfRowMajor(i), elements[i]);
        }
    }

    /// <summary>The elements with the last index varying fastest, whatever the layout.</summary>
    internal IEnumerable<T> InRowOrder() =>
        Enumerable.Range(0, (int)Length).Select(i => GetValue(OffsetOfRowMajor(i)));

    /// <summary>Where the element is stored that row-major order puts at this position.</summary>
    internal int OffsetOfRowMajor(int position)
    {
        if (!IsReversedStride)
        {
            return position;
        }
        int offset = 0;
        for (int axis = Rank - 1; axis >= 0; axis--)
        {
            offset += position % _dimensions[axis] * _strides[axis];
            position /= _dimensions[axis];
        }
        return offset;
    }

    // Programs index a scalar as [0], and leave out trailing zeros, so only the offset is checked.
    private int OffsetOf(ReadOnlySpan<int> indices)
    {
        if (Rank == 0 && indices.Length == 1)
        {
            return indices[0];
        }
        long offset = 0;
        for (int axis = 0; axis < indices.Length; axis++)
        {
            offset += (long)indices[axis] * _strides[axis];
        }
        return (ulong)offset < (ulong)Length ? (int)offset : throw new IndexOutOfRangeException();
    }
}
