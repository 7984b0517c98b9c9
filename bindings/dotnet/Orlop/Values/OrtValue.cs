using Orlop.Interop;

namespace Orlop;

/// <summary>
/// A tensor, sequence or map that the native library can read. It needs no session, so a result may
/// be fed again, or kept. Its spans are valid until it is disposed of or collected.
/// </summary>
public sealed unsafe partial class OrtValue : IDisposable, IOutput
{
    private readonly OrtMemoryInfo _memory;
    private ValueContent? _content; // null once this is disposed of

    private OrtValue(TensorHandle tensor, OrtMemoryInfo? memory = null)
        : this(new ValueContent(tensor), memory ?? OrtMemoryInfo.Heap)
    {
    }

    private OrtValue(ValueContent content, OrtMemoryInfo memory) =>
        (_content, _memory) = (content, memory);

    /// <summary>This value itself.</summary>
    public OrtValue Value => this;

    /// <summary>What kind of value it is. It is "optional" only if it is absent.</summary>
    public OnnxValueType OnnxType => Stored.Kind;

    /// <summary>Whether it is a tensor.</summary>
    public bool IsTensor => OnnxType == OnnxValueType.ONNX_TYPE_TENSOR;

    /// <summary>False: there are no sparse values.</summary>
    public bool IsSparseTensor => false;

    /// <summary>The content as it is now. Borrowed.</summary>
    internal TensorHandle Tensor => Content.Current();

    private ValueContent Content => _content ?? throw new ObjectDisposedException(nameof(OrtValue));

    private TensorHandle Stored => Content.Stored;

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
        return new((void*)Content.WritableElements(), length);
    }

    /// <summary>The elements' bytes for writing, with no copy.</summary>
    public Span<byte> GetTensorMutableRawData() => GetTensorMutableDataAsSpan<byte>();

    /// <summary>The elements' address, for a tensor that is larger than a span can be.</summary>
    public IntPtr GetTensorMutableDataPointer()
    {
        RequireNumbers<byte>();
        return Content.WritableElements();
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
    public void Dispose() => Interlocked.Exchange(ref _content, null)?.RemoveOwner();

    /// <summary>Takes over the reference.</summary>
    internal static OrtValue Adopt(TensorHandle tensor) => new(tensor);

    /// <summary>Another value with the same content, and a life of its own.</summary>
    internal OrtValue Share() => new(Content.AddOwner(), _memory);

    void IOutput.Receive(TensorHandle result, string name) => Receive(result, name);

    internal void Receive(TensorHandle result, string name) => Content.Receive(result, name);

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
