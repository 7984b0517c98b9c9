namespace Orlop;

/// <summary>Goes through ready-made batches, once for each epoch or evaluation.</summary>
internal sealed class SequenceReader(IEnumerable<Batch> batches) : IBatchReader
{
    private IEnumerator<Batch>? _rest;

    public bool Read(ReadOnlySpan<long> samples, Batch batch)
    {
        if (_rest is null || samples[0] == 0)
        {
            _rest?.Dispose();
            _rest = batches.GetEnumerator();
            Skip(_rest, samples[0], samples.Length);
        }
        if (!_rest.MoveNext())
        {
            return false;
        }
        foreach ((string name, OrtValue value) in _rest.Current.Inputs)
        {
            batch.SetInput(name, value);
        }
        foreach (OrtValue labels in _rest.Current.Labels)
        {
            batch.AddLabels(labels);
        }
        return true;
    }

    public void Dispose() => _rest?.Dispose();

    /// <summary>Passes what an earlier loop took of this epoch, as the library counts.</summary>
    private static void Skip(IEnumerator<Batch> rest, long offset, int batchSize)
    {
        while (offset > 0 && rest.MoveNext())
        {
            OrtValue? first = rest.Current.Inputs.Values.FirstOrDefault();
            long count = first is null ? 0 : SampleTable.CountOf(first);
            offset -= count > 0 ? count : batchSize;
        }
    }
}
