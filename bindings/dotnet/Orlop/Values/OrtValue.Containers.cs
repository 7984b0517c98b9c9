using Orlop.Interop;

namespace Orlop;

public sealed partial class OrtValue
{
    /// <summary>Gets one item of a sequence, which is valid during the call.</summary>
    public delegate void SequenceElementVisitor(OrtValue ortValue, int index);

    /// <summary>Gets a map's two vectors, which are valid during the call.</summary>
    public delegate void MapVisitor(OrtValue keys, OrtValue values);

    /// <summary>Makes a sequence that takes over the values, and empties the collection.</summary>
    public static OrtValue CreateSequence(ICollection<OrtValue> ortValues)
    {
        ArgumentNullException.ThrowIfNull(ortValues);
        if (ortValues.IsReadOnly)
        {
            throw new ArgumentException("it is read-only, so cannot be emptied", nameof(ortValues));
        }
        using var items = new TensorArray(ortValues);
        var sequence = new OrtValue(items.ToSequence());
        sequence.Content.Keep(new DisposableList<OrtValue>(ortValues));
        ortValues.Clear();
        return sequence;
    }

    /// <summary>Makes a map that takes over two vectors, and sets the arguments to null.</summary>
    public static OrtValue CreateMap(ref OrtValue keys, ref OrtValue values)
    {
        ArgumentNullException.ThrowIfNull(keys);
        ArgumentNullException.ThrowIfNull(values);
        var map = new OrtValue(TensorHandle.FromPairs(keys.Tensor, values.Tensor));
        map.Content.Keep(keys);
        map.Content.Keep(values);
        keys = values = null!;
        return map;
    }

    /// <summary>Makes a map with a copy of the arrays.</summary>
    public static OrtValue CreateMap<K, V>(K[] keys, V[] values)
        where K : unmanaged
        where V : unmanaged => new(MapOf(keys, values));

    /// <summary>Makes a map with a copy of the keys and values.</summary>
    public static OrtValue CreateMapWithStringKeys<V>(IReadOnlyCollection<string> keys, V[] values)
        where V : unmanaged => new(MapOf(keys, values));

    /// <summary>Makes a map with a copy of the keys and values.</summary>
    public static OrtValue CreateMapWithStringValues<K>(
        K[] keys, IReadOnlyCollection<string> values)
        where K : unmanaged => new(MapOf(keys, values));

    /// <summary>A sequence's length; 2 for a map, and 1 for a tensor.</summary>
    public int GetValueCount() => OnnxType switch
    {
        OnnxValueType.ONNX_TYPE_TENSOR => 1,
        OnnxValueType.ONNX_TYPE_OPTIONAL => 0,
        _ => checked((int)Stored.Count),
    };

    /// <summary>An item of a sequence, or a map's keys (0) or values (1). Dispose of it.</summary>
    public OrtValue GetValue(int index, OrtAllocator allocator)
    {
        using TensorHandle item = Stored.Item(index);
        return new(item.Copy());
    }

    /// <summary>Calls the visitor for each item of a sequence.</summary>
    public void ProcessSequence(SequenceElementVisitor visitor, OrtAllocator allocator)
    {
        ArgumentNullException.ThrowIfNull(visitor);
        Require(OnnxValueType.ONNX_TYPE_SEQUENCE);
        for (int i = 0; i < GetValueCount(); i++)
        {
            using OrtValue item = GetValue(i, allocator);
            visitor(item, i);
        }
    }

    /// <summary>Calls the visitor with a map's keys and values.</summary>
    public void ProcessMap(MapVisitor visitor, OrtAllocator allocator)
    {
        ArgumentNullException.ThrowIfNull(visitor);
        Require(OnnxValueType.ONNX_TYPE_MAP);
        using OrtValue keys = GetValue(0, allocator), values = GetValue(1, allocator);
        visitor(keys, values);
    }

    internal static TensorHandle MapOf<K, V>(IEnumerable<K> keys, IEnumerable<V> values)
    {
        using TensorHandle keyVector = VectorOf(keys), valueVector = VectorOf(values);
        return TensorHandle.FromPairs(keyVector, valueVector);
    }

    private static TensorHandle VectorOf<T>(IEnumerable<T> items)
    {
        T[] copy = items.ToArray();
        return new DenseTensor<T>(copy, [copy.Length]).ToTensorHandle();
    }

    private void Require(OnnxValueType kind)
    {
        if (OnnxType != kind)
        {
            throw Errors.InvalidArgument($"the value is {Stored}, not {kind}");
        }
    }
}
