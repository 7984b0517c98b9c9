using System.Runtime.InteropServices;
using Orlop.Interop;

namespace Orlop;

/// <summary>An `orlop_tensor **` that owns a reference to each of its tensors.</summary>
internal sealed unsafe class TensorArray : IDisposable
{
    /// <summary>Makes room for the results of a call.</summary>
    public TensorArray(int count)
    {
        Pointer = (nint*)NativeMemory.AllocZeroed((nuint)count, (nuint)sizeof(nint));
        Count = (nuint)count;
    }

    public TensorArray(IEnumerable<OrtValue> values)
        : this(Listed(values), value => value.Tensor.Retain())
    {
    }

    /// <summary>Managed tensors are pinned, not copied.</summary>
    public TensorArray(IEnumerable<NamedOnnxValue> values)
        : this(Listed(values), value => value.ToTensorHandle())
    {
    }

    public TensorArray(IEnumerable<FixedBufferOnnxValue> values)
        : this(Listed(values).Select(value => value.Value))
    {
    }

    private TensorArray(OrtValue[] values, Func<OrtValue, TensorHandle> take)
        : this(values.Length) => Fill(values, take);

    private TensorArray(NamedOnnxValue[] values, Func<NamedOnnxValue, TensorHandle> take)
        : this(values.Length) => Fill(values, take);

    public nint* Pointer { get; private set; }

    public nuint Count { get; private set; }

    /// <summary>A new reference to one tensor.</summary>
    public TensorHandle Retain(int index) =>
        (nuint)index < Count
            ? Native.orlop_tensor_retain(Pointer[index])
            : throw new ArgumentOutOfRangeException(nameof(index));

    public TensorHandle ToSequence()
    {
        Native.Check(Native.orlop_sequence_create(Pointer, Count, out var sequence));
        return sequence;
    }

    public DisposableList<OrtValue> ToValues() =>
        new(Enumerable.Range(0, (int)Count).Select(i => OrtValue.Adopt(Retain(i))));

    public DisposableList<DisposableNamedOnnxValue> ToNamedValues(IEnumerable<string> names) =>
        new(names.Select((name, i) => new DisposableNamedOnnxValue(name, Retain(i))));

    public void Dispose()
    {
        for (nuint i = 0; i < Count; i++)
        {
            Native.orlop_tensor_release(Pointer[i]);
        }
        NativeMemory.Free(Pointer);
        Pointer = null;
        Count = 0;
    }

    private static T[] Listed<T>(IEnumerable<T> values)
    {
        ArgumentNullException.ThrowIfNull(values);
        T[] all = values.ToArray();
        return all.All(value => value is not null)
            ? all
            : throw Errors.InvalidArgument("one of the values is null");
    }

    private void Fill<T>(T[] values, Func<T, TensorHandle> take)
    {
        try
        {
            for (int i = 0; i < values.Length; i++)
            {
                Pointer[i] = take(values[i]).Detach();
            }
        }
        catch
        {
            Dispose();
            throw;
        }
    }
}
