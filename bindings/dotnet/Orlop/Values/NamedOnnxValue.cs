using Orlop.Interop;

namespace Orlop;

/// <summary>A name, and a managed tensor, sequence or map.</summary>
public class NamedOnnxValue : IOutput
{
    private object? _value;

    internal NamedOnnxValue(
        string name, object? value, OnnxValueType type,
        Func<object?, TensorHandle?>? convertMap = null)
    {
        Name = name;
        ValueType = type;
        _value = value;
        ConvertMap = convertMap;
    }

    /// <summary>The name of an input or output.</summary>
    public string Name { get; set; }

    /// <summary>What kind of value it is.</summary>
    public OnnxValueType ValueType { get; }

    /// <summary>The tensor, sequence or dictionary. It is null for an absent output.</summary>
    public object Value
    {
        get => Read()!;
        set => Write(value);
    }

    /// <summary>Only the method that made a map knows the types of its keys and values.</summary>
    internal Func<object?, TensorHandle?>? ConvertMap { get; private protected set; }

    /// <summary>Names a tensor. A run reads a dense one's numbers in place.</summary>
    public static NamedOnnxValue CreateFromTensor<T>(string name, Tensor<T> value) =>
        new(name, value, OnnxValueType.ONNX_TYPE_TENSOR);

    /// <summary>Names a sequence of NamedOnnxValues or tensors.</summary>
    public static NamedOnnxValue CreateFromSequence<T>(string name, IEnumerable<T> value) =>
        new(name, value, OnnxValueType.ONNX_TYPE_SEQUENCE);

    /// <summary>Names a map, whose keys are longs or strings.</summary>
    public static NamedOnnxValue CreateFromMap<K, V>(string name, IDictionary<K, V> value) =>
        new(
            name, value, OnnxValueType.ONNX_TYPE_MAP,
            held => held is IDictionary<K, V> map ? OrtValue.MapOf(map.Keys, map.Values) : null);

    /// <summary>The value as a tensor; null if it is not one of T.</summary>
    public Tensor<T> AsTensor<T>() => (Value as Tensor<T>)!;

    /// <summary>A tensor's elements or a sequence's items; null if they are not of T.</summary>
    public IEnumerable<T> AsEnumerable<T>() => (Value as IEnumerable<T>)!;

    /// <summary>The value as a map; null if it is not one of these types.</summary>
    public IDictionary<K, V> AsDictionary<K, V>() => (Value as IDictionary<K, V>)!;

    /// <summary>An owned tensor with the value, over the same elements where it can be.</summary>
    internal virtual TensorHandle ToTensorHandle()
    {
        object? value = Read();
        if (value is TensorBase tensor)
        {
            return tensor.ToTensorHandle();
        }
        if (value is IEnumerable<object> sequence)
        {
            using var items = new TensorArray(sequence.Select(item =>
                item as NamedOnnxValue ?? new(Name, item, OnnxValueType.ONNX_TYPE_TENSOR)));
            return items.ToSequence();
        }
        return ConvertMap?.Invoke(value) ?? throw Errors.InvalidArgument(
            $"'{Name}' holds {value?.GetType().Name ?? "null"}, not a tensor, sequence or map");
    }

    void IOutput.Receive(TensorHandle result, string name)
    {
        if (Read() is not TensorBase tensor)
        {
            throw Errors.InvalidArgument($"the preallocated output '{name}' must be a tensor");
        }
        tensor.Receive(result, name);
    }

    private protected virtual object? Read() => _value;

    private protected virtual void Write(object? value) => _value = value;
}
