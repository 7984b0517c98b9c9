using System.Text;
using Orlop.Interop;

namespace Orlop;

public sealed partial class OrtValue
{
    // A native tensor's strings are fixed, so changes gather here until it is next read.
    private byte[]?[]? _strings;

    /// <summary>Makes a tensor of empty strings, to be set one by one.</summary>
    public static OrtValue CreateTensorWithEmptyStrings(OrtAllocator allocator, long[] shape)
    {
        ArgumentNullException.ThrowIfNull(shape);
        double count = shape.Aggregate(1.0, (product, size) => product * size);
        if (shape.Any(size => size < 0) || count > Array.MaxLength)
        {
            throw Errors.InvalidArgument(
                $"{TensorHandle.Describe(TensorElementType.String, shape)} is no possible shape");
        }
        return new(TensorHandle.FromUtf8(shape, new byte[(int)count][]));
    }

    /// <summary>Makes a tensor with copies of the strings.</summary>
    public static OrtValue CreateFromStringTensor(Tensor<string> tensor)
    {
        ArgumentNullException.ThrowIfNull(tensor);
        return new(tensor.ToTensorHandle());
    }

    /// <summary>Sets one string, by its place in row-major order.</summary>
    public void StringTensorSetElementAt(ReadOnlySpan<char> str, int index)
    {
        var utf8 = new byte[Encoding.UTF8.GetByteCount(str)];
        Encoding.UTF8.GetBytes(str, utf8);
        SetString(utf8, index);
    }

    /// <summary>Sets one string, by its place in row-major order.</summary>
    public void StringTensorSetElementAt(ReadOnlyMemory<char> rom, int index) =>
        StringTensorSetElementAt(rom.Span, index);

    /// <summary>Sets one string from its UTF-8, by its place in row-major order.</summary>
    public void StringTensorSetElementAt(ReadOnlySpan<byte> utf8Bytes, int index) =>
        SetString(utf8Bytes.ToArray(), index);

    /// <summary>A copy of one string.</summary>
    public string GetStringElement(int index) => Tensor.StringAt(index);

    /// <summary>A copy of one string.</summary>
    public ReadOnlyMemory<char> GetStringElementAsMemory(int index) =>
        GetStringElement(index).AsMemory();

    /// <summary>A copy of one string's UTF-8.</summary>
    public ReadOnlySpan<byte> GetStringElementAsSpan(int index)
    {
        lock (_gate)
        {
            using var lease = new Lease(Tensor);
            return _tensor.Utf8At(index).ToArray();
        }
    }

    /// <summary>Copies of all the strings.</summary>
    public string[] GetStringTensorAsArray() => Tensor.ToArray<string>();

    private void SetString(byte[] utf8, int index)
    {
        lock (_gate)
        {
            using var lease = new Lease(Stored);
            _tensor.Utf8At(index); // Checks the type and the index.
            _strings ??= Enumerable.Range(0, checked((int)_tensor.Count))
                .Select(i => _tensor.Utf8At(i).ToArray())
                .ToArray();
            _strings[index] = utf8;
        }
    }

    private void CommitStrings()
    {
        if (_strings != null)
        {
            Replace(TensorHandle.FromUtf8(_tensor.Shape, _strings));
        }
    }
}
