using Orlop.Interop;

namespace Orlop;

/// <summary>The type of a value. Each kind of detail throws for a value of another kind.</summary>
public sealed class OrtTypeInfo
{
    private readonly OrtTensorTypeAndShapeInfo? _tensor;
    private readonly OrtSequenceOrOptionalTypeInfo? _sequence, _optional;
    private readonly OrtMapTypeInfo? _map;

    internal OrtTypeInfo(TensorHandle value, bool isItem = false)
    {
        OnnxType = value.Kind;
        if (OnnxType == OnnxValueType.ONNX_TYPE_TENSOR)
        {
            _tensor = isItem ? new(value.ElementType, [], 1) : new(value);
        }
        else if (OnnxType == OnnxValueType.ONNX_TYPE_MAP)
        {
            using TensorHandle keys = value.Item(0);
            _map = new(keys.ElementType, OfItem(value, 1));
        }
        else if (OnnxType == OnnxValueType.ONNX_TYPE_SEQUENCE)
        {
            _sequence = new(value.Count > 0 ? OfItem(value, 0) : new OrtTypeInfo());
        }
        else
        {
            _optional = new(new OrtTypeInfo());
        }
    }

    private OrtTypeInfo() => OnnxType = OnnxValueType.ONNX_TYPE_UNKNOWN;

    /// <summary>The kind; unknown for what an empty sequence or absent value would hold.</summary>
    public OnnxValueType OnnxType { get; }

    /// <summary>A tensor's element type and shape.</summary>
    public OrtTensorTypeAndShapeInfo TensorTypeAndShapeInfo => _tensor ?? throw IsNo("tensor");

    /// <summary>What a sequence holds.</summary>
    public OrtSequenceOrOptionalTypeInfo SequenceTypeInfo => _sequence ?? throw IsNo("sequence");

    /// <summary>What a map holds.</summary>
    public OrtMapTypeInfo MapTypeInfo => _map ?? throw IsNo("map");

    /// <summary>What an optional value holds.</summary>
    public OrtSequenceOrOptionalTypeInfo OptionalTypeInfo => _optional ?? throw IsNo("optional");

    private static OrtTypeInfo OfItem(TensorHandle container, int index)
    {
        using TensorHandle item = container.Item(index);
        return new OrtTypeInfo(item, isItem: true);
    }

    private OnnxRuntimeException IsNo(string kind) =>
        Errors.InvalidArgument($"the type is {OnnxType}, which is no {kind}");
}

/// <summary>A tensor's element type and shape.</summary>
public readonly struct OrtTensorTypeAndShapeInfo
{
    internal OrtTensorTypeAndShapeInfo(TensorHandle tensor)
        : this(tensor.ElementType, tensor.Shape, tensor.Count)
    {
    }

    internal OrtTensorTypeAndShapeInfo(TensorElementType type, long[] shape, long count) =>
        (ElementDataType, Shape, ElementCount) = (type, shape, count);

    /// <summary>The element type.</summary>
    public TensorElementType ElementDataType { get; }

    /// <summary>Whether the elements are strings.</summary>
    public bool IsString => ElementDataType == TensorElementType.String;

    /// <summary>The number of elements.</summary>
    public long ElementCount { get; }

    /// <summary>The number of dimensions.</summary>
    public int DimensionsCount => Shape.Length;

    /// <summary>The size of each dimension.</summary>
    public long[] Shape { get; }
}

/// <summary>What a sequence or an optional value holds.</summary>
public readonly struct OrtSequenceOrOptionalTypeInfo
{
    internal OrtSequenceOrOptionalTypeInfo(OrtTypeInfo type) => ElementType = type;

    /// <summary>The type of its items, without their shapes.</summary>
    public OrtTypeInfo ElementType { get; }
}

/// <summary>What a map holds.</summary>
public readonly struct OrtMapTypeInfo
{
    internal OrtMapTypeInfo(TensorElementType keys, OrtTypeInfo values) =>
        (KeyType, ValueType) = (keys, values);

    /// <summary>The type of its keys.</summary>
    public TensorElementType KeyType { get; }

    /// <summary>The type of its values.</summary>
    public OrtTypeInfo ValueType { get; }
}
