using Orlop.Interop;

namespace Orlop;

/// <summary>
/// A result. It is copied to managed memory when it is first read, so what that gives stays valid
/// after Dispose. Until then it can be fed to another run with no copy.
/// </summary>
public sealed class DisposableNamedOnnxValue : NamedOnnxValue, IDisposable
{
    private readonly object _gate = new();
    private readonly TensorHandle _result;
    private bool _isManaged, _isDisposed;

    /// <summary>Takes over the reference.</summary>
    internal DisposableNamedOnnxValue(string name, TensorHandle result)
        : base(name, null, result.Kind)
    {
        _result = result;
        bool isTensor = ValueType == OnnxValueType.ONNX_TYPE_TENSOR;
        ElementType = isTensor ? result.ElementType : TensorElementType.DataTypeMax;
    }

    /// <summary>A tensor's element type; DataTypeMax for any other value.</summary>
    public TensorElementType ElementType { get; }

    /// <summary>Frees the native memory.</summary>
    public void Dispose()
    {
        lock (_gate)
        {
            _isDisposed = true;
            _result.Dispose();
            // The items are managed by now, so those that the caller has taken stay readable.
            base.Write(null);
        }
    }

    internal override TensorHandle ToTensorHandle()
    {
        lock (_gate)
        {
            ObjectDisposedException.ThrowIf(_isDisposed, this);
            return _result.IsClosed ? base.ToTensorHandle() : _result.Retain();
        }
    }

    private protected override object? Read()
    {
        lock (_gate)
        {
            ObjectDisposedException.ThrowIf(_isDisposed, this);
            if (!_isManaged)
            {
                base.Write(ToManaged());
                _isManaged = true;
                // An absent value has no managed form, so it is fed again as it came.
                if (ValueType != OnnxValueType.ONNX_TYPE_OPTIONAL)
                {
                    _result.Dispose();
                }
            }
            return base.Read();
        }
    }

    private protected override void Write(object? value)
    {
        lock (_gate)
        {
            base.Write(value);
            _isManaged = true;
            _result.Dispose();
        }
    }

    private object? ToManaged() => ValueType switch
    {
        OnnxValueType.ONNX_TYPE_TENSOR => ElementTypes.Require(ElementType).ToDenseTensor(_result),
        OnnxValueType.ONNX_TYPE_SEQUENCE => Enumerable.Range(0, checked((int)_result.Count))
            .Select(ReadItem)
            .ToList(),
        OnnxValueType.ONNX_TYPE_MAP => ReadMap(),
        _ => null,
    };

    private DisposableNamedOnnxValue ReadItem(int index)
    {
        var item = new DisposableNamedOnnxValue("", _result.Item(index));
        item.Read();
        return item;
    }

    private object ReadMap()
    {
        using TensorHandle keys = _result.Item(0), values = _result.Item(1);
        ElementTypes.Row row = ElementTypes.Require(values.ElementType);
        NamedOnnxValue map = keys.ElementType == TensorElementType.String
            ? row.ToMap(keys.ToArray<string>(), values)
            : row.ToMap(keys.ToArray<long>(), values);
        ConvertMap = map.ConvertMap;
        return map.Value;
    }
}
