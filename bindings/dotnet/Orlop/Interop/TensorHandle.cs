using System.Buffers;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;

namespace Orlop.Interop;

/// <summary>An orlop_tensor, which may also be a sequence, a map or an absent value.</summary>
internal sealed unsafe class TensorHandle : NativeHandle
{
    public const TensorElementType Sequence = (TensorElementType)60;
    public const TensorElementType Map = (TensorElementType)61;
    public const TensorElementType None = (TensorElementType)62;

    public TensorElementType ElementType => Native.orlop_tensor_dtype(this);

    public OnnxValueType Kind => KindOf(ElementType);

    public long Count => (long)Native.orlop_tensor_count(this);

    public long[] Shape
    {
        get
        {
            using var lease = new Lease(this);
            int rank = (int)Native.orlop_tensor_rank(this);
            return new ReadOnlySpan<long>((void*)Native.orlop_tensor_dims(this), rank).ToArray();
        }
    }

    public static OnnxValueType KindOf(TensorElementType type) => type switch
    {
        Sequence => OnnxValueType.ONNX_TYPE_SEQUENCE,
        Map => OnnxValueType.ONNX_TYPE_MAP,
        None => OnnxValueType.ONNX_TYPE_OPTIONAL,
        _ => OnnxValueType.ONNX_TYPE_TENSOR,
    };

    /// <summary>A copy of <paramref name="data"/>, or zeros if that is null.</summary>
    public static TensorHandle Create(TensorElementType type, long[] shape, void* data = null)
    {
        ArgumentNullException.ThrowIfNull(shape);
        fixed (long* dims = shape)
        {
            Native.Check(
                Native.orlop_tensor_create(type, dims, (nuint)shape.Length, data, out var tensor));
            return tensor;
        }
    }

    /// <summary>The keeper is disposed of when the memory is free again, or on failure.</summary>
    public static TensorHandle Borrow(
        TensorElementType type, long[] shape, void* data, long size, IDisposable? keeper)
    {
        nint loan = keeper is null ? 0 : Loan.Begin(keeper);
        TensorHandle tensor;
        try
        {
            ArgumentNullException.ThrowIfNull(shape);
            fixed (long* dims = shape)
            {
                Native.Check(Native.orlop_tensor_borrow(
                    type, dims, (nuint)shape.Length, data, loan == 0 ? null : Loan.Release, loan,
                    out tensor));
            }
        }
        catch when (loan != 0)
        {
            Loan.End(loan);
            throw;
        }
        long needed = (long)Native.orlop_tensor_size(tensor);
        if (needed > size)
        {
            tensor.Dispose();
            throw Errors.InvalidArgument(
                $"{Describe(type, shape)} needs {needed} bytes, but the buffer has {size}");
        }
        return tensor;
    }

    public static TensorHandle Pin<T>(TensorElementType type, long[] shape, Memory<T> memory)
    {
        MemoryHandle pin = memory.Pin();
        return Borrow(type, shape, pin.Pointer, (long)memory.Length * Unsafe.SizeOf<T>(), pin);
    }

    /// <summary>There must be as many strings as the shape has elements. Null is empty.</summary>
    public static TensorHandle FromUtf8(long[] shape, byte[]?[] strings)
    {
        nuint[] sizes = Array.ConvertAll(strings, text => (nuint)(text?.Length ?? 0));
        var starts = new nint[strings.Length];
        byte* joined = (byte*)NativeMemory.Alloc((nuint)sizes.Sum(size => (long)size));
        try
        {
            byte* next = joined;
            for (int i = 0; i < strings.Length; i++)
            {
                starts[i] = (nint)next;
                strings[i].AsSpan().CopyTo(new Span<byte>(next, (int)sizes[i]));
                next += sizes[i];
            }
            fixed (long* dims = shape)
            fixed (nint* texts = starts)
            fixed (nuint* lengths = sizes)
            {
                Native.Check(Native.orlop_tensor_create_strings(
                    dims, (nuint)shape.Length, texts, lengths, out var tensor));
                return tensor;
            }
        }
        finally
        {
            NativeMemory.Free(joined);
        }
    }

    public static TensorHandle FromStrings(long[] shape, IEnumerable<string?> strings) =>
        FromUtf8(shape, strings.Select(text => Encoding.UTF8.GetBytes(
            text ?? throw new ArgumentNullException(null, "a tensor's string is null"))).ToArray());

    public static TensorHandle FromPairs(TensorHandle keys, TensorHandle values)
    {
        Native.Check(Native.orlop_map_create(keys, values, out var map));
        return map;
    }

    public static string Describe(TensorElementType type, long[] shape) =>
        KindOf(type) == OnnxValueType.ONNX_TYPE_TENSOR
            ? $"{type}[{string.Join(", ", shape)}]"
            : KindOf(type).ToString();

    public TensorHandle Retain()
    {
        using var lease = new Lease(this);
        return Native.orlop_tensor_retain(lease.Pointer);
    }

    /// <summary>Gives the reference to the caller.</summary>
    public nint Detach()
    {
        SetHandleAsInvalid();
        return handle;
    }

    /// <summary>A tensor with elements of its own.</summary>
    public TensorHandle Copy()
    {
        using var lease = new Lease(this);
        nint data = Native.orlop_tensor_data(this);
        // Strings are never changed in place, so they may be shared.
        return data == 0 ? Retain() : Create(ElementType, Shape, (void*)data);
    }

    public TensorHandle Item(int index)
    {
        using var lease = new Lease(this);
        nint item = Native.orlop_tensor_item(this, (nuint)index);
        return item != 0
            ? Native.orlop_tensor_retain(item)
            : throw Errors.InvalidArgument($"{this} has no item {index}");
    }

    /// <summary>Borrowed.</summary>
    public ReadOnlySpan<byte> Utf8At(int index)
    {
        nint text = Native.orlop_tensor_string(this, (nuint)index, out nuint size);
        return text != 0
            ? new ReadOnlySpan<byte>((void*)text, checked((int)size))
            : throw Errors.InvalidArgument($"{this} has no string {index}");
    }

    public string StringAt(int index)
    {
        using var lease = new Lease(this);
        return Encoding.UTF8.GetString(Utf8At(index));
    }

    /// <summary>The number of elements of <paramref name="width"/> bytes, for a span.</summary>
    public int SpanLength(int width)
    {
        nuint length = Native.orlop_tensor_size(this) / (nuint)width;
        return length <= int.MaxValue
            ? (int)length
            : throw Errors.InvalidArgument($"{this} has more elements than a span holds");
    }

    /// <summary>A copy of the elements, which must be of type T.</summary>
    public T[] ToArray<T>()
    {
        if (ElementType != ElementTypes.Of<T>())
        {
            throw Errors.InvalidArgument($"{this} has no elements of type {typeof(T).Name}");
        }
        if (typeof(T) == typeof(string))
        {
            return (T[])(object)Enumerable.Range(0, checked((int)Count)).Select(StringAt).ToArray();
        }
        using var lease = new Lease(this);
        int length = SpanLength(Unsafe.SizeOf<T>());
        return new ReadOnlySpan<T>((void*)Native.orlop_tensor_data(this), length).ToArray();
    }

    /// <summary>Checks that a preallocated output suits this result.</summary>
    public void RequireFits(TensorElementType type, long[] shape, string name)
    {
        bool isTensor = Kind == OnnxValueType.ONNX_TYPE_TENSOR;
        if (type != ElementType || (isTensor && !shape.AsSpan().SequenceEqual(Shape)))
        {
            throw Errors.InvalidArgument(
                $"the output '{name}' is {this}, but {Describe(type, shape)} was given for it");
        }
    }

    public override string ToString() => Describe(ElementType, Shape);

    protected override void Release(nint pointer) => Native.orlop_tensor_release(pointer);
}
