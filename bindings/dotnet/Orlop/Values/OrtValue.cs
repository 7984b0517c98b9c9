using Orlop.Interop;

namespace Orlop;

/// <summary>
/// A tensor, sequence or map that the native library can read. It needs no session, so a result may
/// be fed again, or kept. Its spans are valid until it is disposed of or collected.
/// </summary>
public sealed unsafe partial class OrtValue : IDisposable, IOutput
{
    private readonly object _gate = new();
    private readonly OrtMemoryInfo _memory;
    private TensorHandle _tensor;
    private bool _isDisposed;

    // What this value owns besides: its parts, and earlier contents that spans may still point at.
    private DisposableList<IDisposable>? _kept;

    private OrtValue(TensorHandle tensor, OrtMemoryInfo? memory = null)
    {
        _tensor = tensor;
        _memory = memory ?? OrtMemoryInfo.Heap;
    }

    /// <summary>This value itself.</summary>
    public OrtValue Value => this;

    /// <summary>What kind of value it is. An optional one is absent; else it is itself.</summary>
    public OnnxValueType OnnxType => Stored.Kind;

    /// <summary>Whether it is a tensor.</summary>
    public bool IsTensor => OnnxType == OnnxValueType.ONNX_TYPE_TENSOR;

    /// <summary>False: there are no sparse values.</summary>
    public bool IsSparseTensor => false;

    /// <summary>The content as it is now. Borrowed.</summary>
    internal TensorHandle Tensor
    {
        get
        {
            lock (_gate)
            {
                CommitStrings();
                return Stored;
            }
        }
    }

    /// <summary>Whether it has elements that can be written in place.</summary>
    internal bool HasBuffer => Native.orlop_tensor_data(Stored) != 0;

    // It has the right type and shape, but perhaps not the strings that were set last.
    private TensorHandle Stored
    {
        get
        {
            Errors.ThrowIfDisposed(_isDisposed, this);
            return _tensor;
        }
    }

    /// <summary>Makes a tensor over the array, which is pinned for as long as it is used.</summary>
    public static OrtValue CreateTensorValueFromMemory<T>(T[] data, long[] shape)
        where T : unmanaged =>
        CreateTensorValueFromMemory<T>(OrtMemoryInfo.DefaultInstance, data, shape);

    /// <summary>Makes a tensor over the memory, which is pinned while it is used.</summary>
    public static OrtValue CreateTensorValueFromMemory<T>(
        OrtMemoryInfo memoryInfo, Memory<T> memory, long[] shape)
        where T : unmanaged
    {
        OrtMemoryInfo.RequireCpu(memoryInfo);
        return new(TensorHandle.Pin(ElementTypes.Of<T>(), shape, memory), memoryInfo);
    }

    /// <summary>Makes a tensor over memory that the caller keeps valid while it is used.</summary>
    public static OrtValue CreateTensorValueWithData(
        OrtMemoryInfo memInfo, TensorElementType elementType, long[] shape, IntPtr dataBufferPtr,
        long bufferLengthInBytes)
    {
        OrtMemoryInfo.RequireCpu(memInfo);
        TensorHandle tensor = TensorHandle.Borrow(
            elementType, shape, (void*)dataBufferPtr, bufferLengthInBytes, keeper: null);
        return new(tensor, memInfo);
    }

    /// <summary>Makes a tensor of zeros in native memory.</summary>
    public static OrtValue CreateAllocatedTensorValue(
        OrtAllocator allocator, TensorElementType elementType, long[] shape) =>
        elementType == TensorElementType.String
            ? CreateTensorWithEmptyStrings(allocator, shape)
            : new(TensorHandle.Create(elementType, shape));

    /// <summary>The elements, with no copy. T is their type, or byte.</summary>
    public ReadOnlySpan<T> GetTensorDataAsSpan<T>()
        where T : unmanaged
    {
        TensorHandle tensor = RequireNumbers<T>();
        return new((void*)Native.orlop_tensor_data(tensor), tensor.SpanLength(sizeof(T)));
    }

    /// <summary>The elements for writing, with no copy. T is their type, or byte.</summary>
    public Span<T> GetTensorMutableDataAsSpan<T>()
        where T : unmanaged
    {
        int length = RequireNumbers<T>().SpanLength(sizeof(T));
        return new((void*)Native.orlop_tensor_mutable_data(Writable()), length);
    }

    /// <summary>The elements' bytes for writing, with no copy.</summary>
    public Span<byte> GetTensorMutableRawData() => GetTensorMutableDataAsSpan<byte>();

    /// <summary>The elements' address, for a tensor that is larger than a span can be.</summary>
    public IntPtr GetTensorMutableDataPointer()
    {
        RequireNumbers<byte>();
        return Native.orlop_tensor_mutable_data(Writable());
    }

    /// <summary>The size of the elements in bytes.</summary>
    public long GetTensorSizeInBytes() => (long)Native.orlop_tensor_size(RequireNumbers<byte>());

    /// <summary>A tensor's element type and shape.</summary>
    public OrtTensorTypeAndShapeInfo GetTensorTypeAndShape() => new(RequireTensor());

    /// <summary>The type, with that of what a sequence or map holds.</summary>
    public OrtTypeInfo GetTypeInfo() => new(Stored);

    /// <summary>Where a tensor's elements are.</summary>
    public OrtMemoryInfo GetTensorMemoryInfo()
    {
        RequireTensor();
        return _memory;
    }

    /// <summary>Frees or unpins the elements, once nothing else uses them.</summary>
    public void Dispose()
    {
        lock (_gate)
        {
            _isDisposed = true;
            _strings = null;
            _tensor.Dispose();
            _kept?.Dispose();
        }
    }

    /// <summary>Takes over the reference.</summary>
    internal static OrtValue Adopt(TensorHandle tensor) => new(tensor);

    /// <summary>Another value over the same elements, with a life of its own.</summary>
    internal OrtValue Share() => new((HasBuffer ? Writable() : Tensor).Retain(), _memory);

    void IOutput.Receive(TensorHandle result, string name) => Receive(result, name);

    internal void Receive(TensorHandle result, string name)
    {
        lock (_gate)
        {
            result.RequireFits(Stored.ElementType, Stored.Shape, name);
            using var lease = new Lease(result);
            nint source = Native.orlop_tensor_data(result);
            if (source == 0)
            {
                Replace(result.Retain());
                return;
            }
            nuint size = Native.orlop_tensor_size(result);
            nint target = Native.orlop_tensor_mutable_data(Writable());
            Buffer.MemoryCopy((void*)source, (void*)target, size, size);
            GC.KeepAlive(this);
        }
    }

    private void Replace(TensorHandle content)
    {
        _tensor.Dispose();
        _tensor = content;
        _strings = null;
    }

    private void Keep(IDisposable part) => (_kept ??= []).Add(part);

    // A tensor that is read-only, as a model's weight is, gets elements of its own.
    private TensorHandle Writable()
    {
        lock (_gate)
        {
            if (Native.orlop_tensor_mutable_data(Stored) == 0)
            {
                TensorHandle copy = _tensor.Copy();
                Keep(_tensor);
                _tensor = copy;
            }
            return _tensor;
        }
    }

    private TensorHandle RequireTensor() =>
        IsTensor ? Stored : throw Errors.InvalidArgument($"the value is {Stored}, not a tensor");

    private TensorHandle RequireNumbers<T>()
    {
        TensorHandle tensor = RequireTensor();
        TensorElementType type = tensor.ElementType;
        bool fits = typeof(T) == typeof(byte)
            ? type != TensorElementType.String
            : type == ElementTypes.Of<T>();
        return fits
            ? tensor
            : throw Errors.InvalidArgument($"{tensor} gives no span of {typeof(T).Name}");
    }
}
