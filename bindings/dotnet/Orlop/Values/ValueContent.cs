using Orlop.Interop;

namespace Orlop;

/// <summary>
/// What an <see cref="OrtValue"/> holds. A binding or a batch has another value with the same
/// content, and so sees each change, also one that needs a new native tensor.
/// </summary>
internal sealed unsafe class ValueContent(TensorHandle tensor)
{
    private readonly object _gate = new();
    private TensorHandle _tensor = tensor;
    private int _owners = 1;

    // A native tensor's strings are fixed, so changes gather here until it is next read.
    private byte[]?[]? _changedStrings;

    // A container's parts, and earlier tensors that spans may still point at.
    private DisposableList<IDisposable>? _kept;

    /// <summary>Borrowed. It has the right type and shape, but may lack new strings.</summary>
    public TensorHandle Stored => _tensor;

    /// <summary>Borrowed. It has every change so far.</summary>
    public TensorHandle Current()
    {
        lock (_gate)
        {
            if (_changedStrings != null)
            {
                Replace(TensorHandle.FromUtf8(_tensor.Shape, _changedStrings));
            }
            return _tensor;
        }
    }

    /// <summary>The address of the elements. Read-only ones are first copied.</summary>
    public nint WritableElements()
    {
        lock (_gate)
        {
            if (Native.orlop_tensor_mutable_data(_tensor) == 0)
            {
                TensorHandle copy = _tensor.Copy();
                Keep(_tensor);
                _tensor = copy;
            }
            return Native.orlop_tensor_mutable_data(_tensor);
        }
    }

    /// <summary>A copy of one string's UTF-8.</summary>
    public byte[] GetString(int index)
    {
        lock (_gate)
        {
            using var lease = new Lease(Current());
            return _tensor.Utf8At(index).ToArray();
        }
    }

    public void SetString(int index, byte[] utf8)
    {
        lock (_gate)
        {
            using var lease = new Lease(_tensor);
            _tensor.Utf8At(index); // Checks the type and the index.
            _changedStrings ??= Enumerable.Range(0, checked((int)_tensor.Count))
                .Select(i => _tensor.Utf8At(i).ToArray())
                .ToArray();
            _changedStrings[index] = utf8;
        }
    }

    /// <summary>Numbers are copied into place. Anything else replaces the tensor.</summary>
    public void Receive(TensorHandle result, string name)
    {
        lock (_gate)
        {
            result.RequireFits(_tensor.ElementType, _tensor.Shape, name);
            using var lease = new Lease(result);
            nint source = Native.orlop_tensor_data(result);
            if (source == 0)
            {
                Replace(result.Retain());
                return;
            }
            nuint size = Native.orlop_tensor_size(result);
            Buffer.MemoryCopy((void*)source, (void*)WritableElements(), size, size);
            GC.KeepAlive(this);
        }
    }

    /// <summary>Has the last owner dispose of the part.</summary>
    public void Keep(IDisposable part) => (_kept ??= []).Add(part);

    /// <returns>This content.</returns>
    public ValueContent AddOwner()
    {
        lock (_gate)
        {
            _owners++;
            return this;
        }
    }

    public void RemoveOwner()
    {
        lock (_gate)
        {
            if (--_owners == 0)
            {
                _changedStrings = null;
                _tensor.Dispose();
                _kept?.Dispose();
            }
        }
    }

    private void Replace(TensorHandle replacement)
    {
        _tensor.Dispose();
        _tensor = replacement;
        _changedStrings = null;
    }
}
