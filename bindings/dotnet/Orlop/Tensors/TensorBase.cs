using Orlop.Interop;

namespace Orlop;

/// <summary>What ONNX calls a managed type.</summary>
/// <param name="elementType">The ONNX type.</param>
/// <param name="typeSize">The bytes of one element; -1 for strings.</param>
public class TensorTypeInfo(TensorElementType elementType, int typeSize)
{
    /// <summary>The ONNX type.</summary>
    public TensorElementType ElementType => elementType;

    /// <summary>The bytes of one element; -1 for strings.</summary>
    public int TypeSize => typeSize;

    /// <summary>Whether the elements are strings.</summary>
    public bool IsString => elementType == TensorElementType.String;
}

/// <summary>The managed type for an ONNX one.</summary>
/// <param name="type">The managed type.</param>
/// <param name="typeSize">The bytes of one element; -1 for strings.</param>
public class TensorElementTypeInfo(Type type, int typeSize)
{
    /// <summary>The managed type.</summary>
    public Type TensorType => type;

    /// <summary>The bytes of one element; -1 for strings.</summary>
    public int TypeSize => typeSize;

    /// <summary>Whether the elements are strings.</summary>
    public bool IsString => type == typeof(string);
}

/// <summary>A tensor of any element type.</summary>
public abstract class TensorBase : IOutput
{
    private readonly Type _elementType;

    private protected TensorBase(Type elementType) => _elementType = elementType;

    /// <summary>What ONNX calls the type; null if it has no such tensors.</summary>
    public static TensorTypeInfo? GetTypeInfo(Type type) =>
        ElementTypes.Find(type) is { } row ? new(row.Onnx, row.Size) : null;

    /// <summary>The managed type for an ONNX one; null if there is none.</summary>
    public static TensorElementTypeInfo? GetElementTypeInfo(TensorElementType elementType) =>
        ElementTypes.Find(elementType) is { } row ? new(row.Managed, row.Size) : null;

    /// <summary>What ONNX calls this tensor's elements; null if it has no such tensors.</summary>
    public TensorTypeInfo? GetTypeInfo() => GetTypeInfo(_elementType);

    /// <summary>Whether <see cref="ToTensorHandle"/> shares the elements.</summary>
    internal abstract bool IsPinnable { get; }

    /// <summary>An owned tensor, over the same elements where their layout allows.</summary>
    internal abstract TensorHandle ToTensorHandle();

    void IOutput.Receive(TensorHandle result, string name) => Receive(result, name);

    /// <summary>Takes the elements of the output called <paramref name="name"/>.</summary>
    internal abstract void Receive(TensorHandle result, string name);
}
