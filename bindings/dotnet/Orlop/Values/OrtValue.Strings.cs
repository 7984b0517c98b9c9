using System.Text;
using Orlop.Interop;

namespace Orlop;

public sealed partial class OrtValue
{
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
        Content.SetString(index, utf8);
    }

    /// <summary>Sets one string, by its place in row-major order.</summary>
    public void StringTensorSetElementAt(ReadOnlyMemory<char> rom, int index) =>
        StringTensorSetElementAt(rom.Span, index);

    /// <summary>Sets one string from its UTF-8, by its place in row-major order.</summary>
    public void StringTensorSetElementAt(ReadOnlySpan<byte> utf8Bytes, int index) =>
        Content.SetString(index, utf8Bytes.ToArray());

    /// <summary>A copy of one string.</summary>
    public string GetStringElement(int index) => Tensor.StringAt(index);

    /// <summary>A copy of one string.</summary>
    public ReadOnlyMemory<char> GetStringElementAsMemory(int index) =>
        GetStringElement(index).AsMemory();

    /// <summary>A copy of one string's UTF-8.</summary>
    public ReadOnlySpan<byte> GetStringElementAsSpan(int index) => Content.GetString(index);

    /// <summary>Copies of all the strings.</summary>
    public string[] GetStringTensorAsArray() => Tensor.ToArray<string>();
}
