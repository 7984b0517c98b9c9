using System.ComponentModel;

namespace Orlop;

/// <summary>A request for a batch, which the handler adds to <see cref="Values"/>.</summary>
public sealed class DataBatchArgs : EventArgs
{
    private readonly long[] _samples;

    internal DataBatchArgs(long[] samples, TrainingParameters parameters)
    {
        _samples = samples;
        Inputs = Resized(parameters.ExpectedInputs);
        Outputs = Resized(parameters.ExpectedOutputs);
    }

    /// <summary>
    /// One tensor for each feed, under the feeds' names or else in their order. They are not
    /// copied, so leave their elements alone until the next request.
    /// </summary>
    public List<NamedOnnxValue> Values { get; } = [];

    /// <summary>How many samples are wanted.</summary>
    public int BatchSize => _samples.Length;

    /// <summary>
    /// Their numbers, which lie below the sample count of <see cref="TrainingParameters"/> if that
    /// is set, and otherwise keep rising. Shuffling permutes them if the count is set and the
    /// handler reads this. Otherwise it reads batches ahead, and mixes their samples.
    /// </summary>
    public IReadOnlyList<long> Samples
    {
        get
        {
            WereSamplesRead = true;
            return _samples;
        }
    }

    /// <summary>The name and shape of each feed, as in <see cref="TrainingParameters"/>.</summary>
    public List<KeyValuePair<string, List<int>>> Inputs { get; }

    /// <summary>The names and shapes of the predictions and the loss.</summary>
    public List<KeyValuePair<string, List<int>>> Outputs { get; }

    /// <summary><see cref="Outputs"/>, as programs for MyCaffe's trainer spell it.</summary>
    [EditorBrowsable(EditorBrowsableState.Never)]
    public List<KeyValuePair<string, List<int>>> Outpus => Outputs;

    internal bool WereSamplesRead { get; private set; }

    /// <summary>The shape of one sample of a feed, and the feed's name.</summary>
    public List<int> GetInputAt(int index, out string name) => OfOneSample(Inputs[index], out name);

    /// <summary>The shape of one sample of an output, and the output's name.</summary>
    public List<int> GetOutputAt(int index, out string name) =>
        OfOneSample(Outputs[index], out name);

    private static List<int> OfOneSample(KeyValuePair<string, List<int>> value, out string name)
    {
        name = value.Key;
        return [.. value.Value.Skip(1)];
    }

    private List<KeyValuePair<string, List<int>>> Resized(
        List<KeyValuePair<string, List<int>>> values) =>
        values.ConvertAll(value => Shaped(value.Key, value.Value, BatchSize));

    /// <summary>A copy of the shape, with the batch size for its first dimension.</summary>
    internal static KeyValuePair<string, List<int>> Shaped(
        string name, IEnumerable<int> shape, int batchSize) =>
        new(name, [.. shape.Select((size, axis) => axis == 0 ? batchSize : size)]);
}
