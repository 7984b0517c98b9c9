namespace Orlop;

/// <summary>The kinds of value.</summary>
public enum OnnxValueType
{
#pragma warning disable CS1591 // The names say it all.
    ONNX_TYPE_UNKNOWN,
    ONNX_TYPE_TENSOR,
    ONNX_TYPE_SEQUENCE,
    ONNX_TYPE_MAP,
    ONNX_TYPE_OPAQUE,
    ONNX_TYPE_SPARSETENSOR,
    ONNX_TYPE_OPTIONAL,
#pragma warning restore CS1591
}
