namespace Orlop;

/// <summary>
/// Copies of samples that were read ahead. It hands each out once, in a random order, and in
/// batches of the sizes in which they came.
/// </summary>
internal sealed class ShuffleBuffer(int seed)
{
    /// <summary>An array's header and its reference, which outweigh a small sample.</summary>
    private const long ArrayOverhead = 32;

    private readonly Random _random = new(seed);
    private readonly Queue<int> _batchSizes = new();

    /// <summary>For each sample, its bytes in each feed.</summary>
    private readonly List<byte[][]> _samples = [];

    /// <summary>Of one sample in each feed.</summary>
    private (TensorElementType Type, long[] Shape)[]? _layouts;

    public int BatchCount => _batchSizes.Count;

    public long Bytes { get; private set; }

    public void Add(IReadOnlyList<OrtValue> feeds)
    {
        int count = CheckLayouts(feeds);
        for (int i = 0; i < count; i++)
        {
            _samples.Add([.. feeds.Select(feed => Row(feed, i, count).ToArray())]);
            Bytes += SizeOf(_samples[^1]);
        }
        _batchSizes.Enqueue(count);
    }

    /// <summary>Adds a new tensor to <paramref name="feeds"/> for each feed.</summary>
    public void Take(DisposableList<OrtValue> feeds)
    {
        int count = _batchSizes.Peek();
        foreach ((TensorElementType type, long[] shape) in _layouts!)
        {
            feeds.Add(OrtValue.CreateAllocatedTensorValue(
                OrtAllocator.DefaultInstance, type, [count, .. shape]));
        }
        for (int i = 0; i < count; i++)
        {
            byte[][] sample = RemoveAt(_random.Next(_samples.Count));
            for (int feed = 0; feed < sample.Length; feed++)
            {
                sample[feed].CopyTo(Row(feeds[feed], i, count));
            }
        }
        _batchSizes.Dequeue();
    }

    private static Span<byte> Row(OrtValue tensor, int index, int count)
    {
        Span<byte> bytes = tensor.GetTensorMutableRawData();
        int size = bytes.Length / count;
        return bytes.Slice(index * size, size);
    }

    private static long SizeOf(byte[][] sample) =>
        ArrayOverhead + sample.Sum(bytes => ArrayOverhead + bytes.Length);

    private byte[][] RemoveAt(int index)
    {
        byte[][] sample = _samples[index];
        _samples[index] = _samples[^1];
        _samples.RemoveAt(_samples.Count - 1);
        Bytes -= SizeOf(sample);
        return sample;
    }

    /// <summary>Returns the number of samples.</summary>
    private int CheckLayouts(IReadOnlyList<OrtValue> feeds)
    {
        var given = feeds.Select(feed => feed.GetTensorTypeAndShape()).ToArray();
        long count = given[0].Shape.FirstOrDefault();
        bool areSamples = count > 0 && given.All(
            feed => !feed.IsString && feed.Shape.FirstOrDefault() == count);
        if (areSamples)
        {
            _layouts ??= [.. given.Select(feed => (feed.ElementDataType, feed.Shape[1..]))];
        }
        bool areAlike = areSamples && given.Zip(_layouts!).All(pair =>
            pair.First.ElementDataType == pair.Second.Type &&
            pair.First.Shape.Skip(1).SequenceEqual(pair.Second.Shape));
        return areAlike ? (int)count : throw new InvalidOperationException(
            "To be mixed, each feed must hold numbers, have the samples along its first axis, " +
            "and keep its type and other dimensions from batch to batch. To shuffle other data, " +
            "set TrainingSampleCount and give the samples that DataBatchArgs.Samples names.");
    }
}
