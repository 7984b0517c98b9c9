namespace Orlop;

/// <summary>Fills an empty batch with the samples that have these numbers.</summary>
/// <returns>False, in place of a batch, if the epoch or the evaluation is over.</returns>
public delegate bool BatchCallback(ReadOnlySpan<long> samples, Batch batch);

/// <summary>Where <see cref="Trainer.Fit"/> gets its batches.</summary>
public sealed class TrainingData
{
    private readonly Func<IBatchReader> _open;

    private TrainingData(long sampleCount, Func<IBatchReader> open)
    {
        SampleCount = sampleCount;
        _open = open;
    }

    /// <summary>0 for a stream.</summary>
    internal long SampleCount { get; }

    /// <summary>
    /// Data in memory, whose tensors all have the samples along their first axis. They are not
    /// copied, and the batch must not be changed or disposed of while it is in use.
    /// </summary>
    public static TrainingData FromSamples(Batch samples)
    {
        ArgumentNullException.ThrowIfNull(samples);
        var table = new SampleTable(samples);
        return FromCallback(table.Take, table.Count);
    }

    /// <summary>Data that a callback delivers by number, in any order.</summary>
    public static TrainingData FromCallback(BatchCallback fill, long sampleCount)
    {
        ArgumentNullException.ThrowIfNull(fill);
        return sampleCount > 0
            ? new(sampleCount, () => new CallbackReader(fill))
            : throw new ArgumentOutOfRangeException(nameof(sampleCount), "it must be at least 1");
    }

    /// <summary>A stream, which the callback ends. Its batches may have any size.</summary>
    public static TrainingData FromCallback(BatchCallback fill)
    {
        ArgumentNullException.ThrowIfNull(fill);
        return new(0, () => new CallbackReader(fill));
    }

    /// <summary>
    /// A stream that is enumerated once for each epoch or evaluation. The loop does not dispose of
    /// the batches, and is done with each before it asks for the next.
    /// </summary>
    public static TrainingData FromBatches(IEnumerable<Batch> batches)
    {
        ArgumentNullException.ThrowIfNull(batches);
        return new(0, () => new SequenceReader(batches));
    }

    internal IBatchReader Open() => _open();

    private sealed class CallbackReader(BatchCallback fill) : IBatchReader
    {
        public bool Read(ReadOnlySpan<long> samples, Batch batch) => fill(samples, batch);

        public void Dispose()
        {
        }
    }
}

/// <summary>One loop's place in some data.</summary>
internal interface IBatchReader : IDisposable
{
    /// <inheritdoc cref="BatchCallback"/>
    bool Read(ReadOnlySpan<long> samples, Batch batch);
}
