using Orlop.Interop;

namespace Orlop;

/// <summary>The type of a value in a model. The details of other kinds throw.</summary>
public sealed class NodeMetadata
{
    private readonly TensorElementType _type;
    private readonly int[] _dimensions = [];
    private readonly string[] _dimensionNames = [];

    // An optional value's or a sequence's one item, or a map's key and value.
    private readonly NodeMetadata[] _contents = [];

    private NodeMetadata(nint value, bool isPresent = false)
    {
        if (!isPresent && Native.orlop_value_is_optional(value) != 0)
        {
            OnnxValueType = OnnxValueType.ONNX_TYPE_OPTIONAL;
            _contents = [new NodeMetadata(value, isPresent: true)];
            return;
        }
        _type = Native.orlop_value_dtype(value);
        OnnxValueType = TensorHandle.KindOf(_type);
        if (!IsTensor)
        {
            Native.Check(Native.orlop_value_contents(value, out var contents));
            using (contents)
            {
                _contents = ItemsOf(contents).Select(item => new NodeMetadata(item)).ToArray();
            }
            return;
        }
        nuint[] axes = Indices((nuint)Math.Max(Native.orlop_value_rank(value), 0)).ToArray();
        _dimensions = Array.ConvertAll(
            axes, axis => (int)Math.Clamp(Native.orlop_value_dim(value, axis), -1, int.MaxValue));
        _dimensionNames = Array.ConvertAll(
            axes, axis => Native.Text(Native.orlop_value_dim_name(value, axis)));
    }

    /// <summary>What kind of value it is.</summary>
    public OnnxValueType OnnxValueType { get; }

    /// <summary>Whether it is a tensor.</summary>
    public bool IsTensor => OnnxValueType == OnnxValueType.ONNX_TYPE_TENSOR;

    /// <summary>A tensor's sizes, with -1 for a dynamic one. Empty for an unknown rank.</summary>
    public int[] Dimensions => Detail(OnnxValueType.ONNX_TYPE_TENSOR, _dimensions);

    /// <summary>The name of each of a tensor's dimensions, or "" where it has none.</summary>
    public string[] SymbolicDimensions => Detail(OnnxValueType.ONNX_TYPE_TENSOR, _dimensionNames);

    /// <summary>A tensor's element type; 0 if it is unknown.</summary>
    public TensorElementType ElementDataType => Detail(OnnxValueType.ONNX_TYPE_TENSOR, _type);

    /// <summary>The managed type of a tensor's elements.</summary>
    public Type ElementType => ElementTypes.Require(ElementDataType).Managed;

    /// <summary>Whether a tensor's elements are strings.</summary>
    public bool IsString => ElementDataType == TensorElementType.String;

    /// <summary>What a sequence holds.</summary>
    public SequenceMetadata AsSequenceMetadata() => new(Content(OnnxValueType.ONNX_TYPE_SEQUENCE));

    /// <summary>What an optional value holds.</summary>
    public OptionalMetadata AsOptionalMetadata() => new(Content(OnnxValueType.ONNX_TYPE_OPTIONAL));

    /// <summary>What a map holds.</summary>
    public MapMetadata AsMapMetadata() =>
        new(Content(OnnxValueType.ONNX_TYPE_MAP)._type, Content(OnnxValueType.ONNX_TYPE_MAP, 1));

    internal static Dictionary<string, NodeMetadata> OfInputs(ModelHandle model) =>
        Of(model, Native.orlop_model_input_count, Native.orlop_model_input);

    internal static Dictionary<string, NodeMetadata> OfOutputs(ModelHandle model) =>
        Of(model, Native.orlop_model_output_count, Native.orlop_model_output);

    internal static Dictionary<string, NodeMetadata> OfOverridables(ModelHandle model) =>
        Of(model, Native.orlop_model_overridable_count, Native.orlop_model_overridable);

    internal static Dictionary<string, NodeMetadata> OfList(ValueListHandle list) =>
        Of(list, Native.orlop_value_list_count, Native.orlop_value_list_get);

    private static Dictionary<string, NodeMetadata> Of<TOwner>(
        TOwner owner, Func<TOwner, nuint> count, Func<TOwner, nuint, nint> get)
        where TOwner : NativeHandle
    {
        using var lease = new Lease(owner);
        var described = new Dictionary<string, NodeMetadata>();
        foreach (nint value in Indices(count(owner)).Select(i => get(owner, i)))
        {
            described[Native.Text(Native.orlop_value_name(value))] = new NodeMetadata(value);
        }
        return described;
    }

    private static IEnumerable<nuint> Indices(nuint count) =>
        Enumerable.Range(0, checked((int)count)).Select(i => (nuint)i);

    private static IEnumerable<nint> ItemsOf(ValueListHandle list) =>
        Indices(Native.orlop_value_list_count(list))
            .Select(i => Native.orlop_value_list_get(list, i));

    private NodeMetadata Content(OnnxValueType kind, int index = 0) =>
        Detail(kind, _contents).ElementAtOrDefault(index) ??
            throw Errors.Fail("the model does not declare what the value holds");

    private T Detail<T>(OnnxValueType kind, T detail) =>
        OnnxValueType == kind
            ? detail
            : throw Errors.Fail($"the value is {OnnxValueType}, not {kind}");
}

/// <summary>What a sequence holds.</summary>
public sealed class SequenceMetadata
{
    internal SequenceMetadata(NodeMetadata items) => ElementMeta = items;

    /// <summary>The type of its items.</summary>
    public NodeMetadata ElementMeta { get; }
}

/// <summary>What an optional value holds.</summary>
public sealed class OptionalMetadata
{
    internal OptionalMetadata(NodeMetadata present) => ElementMeta = present;

    /// <summary>Its type when it is present.</summary>
    public NodeMetadata ElementMeta { get; }
}

/// <summary>What a map holds.</summary>
public sealed class MapMetadata
{
    internal MapMetadata(TensorElementType keys, NodeMetadata values) =>
        (KeyDataType, ValueMetadata) = (keys, values);

    /// <summary>The type of its keys.</summary>
    public TensorElementType KeyDataType { get; }

    /// <summary>The type of its values.</summary>
    public NodeMetadata ValueMetadata { get; }
}
