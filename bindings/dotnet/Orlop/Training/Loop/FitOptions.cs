namespace Orlop;

/// <summary>
/// The limits, periods and callbacks of <see cref="Trainer.Fit"/>. Callbacks run on the thread that
/// called it, and may use the trainer: to save it, say, or to call <see cref="Trainer.StopFit"/>.
/// </summary>
public sealed class FitOptions
{
    /// <summary>
    /// Ends at this many epochs in all, earlier calls included. With no limit of either kind, the
    /// loop does one epoch.
    /// </summary>
    public long? Epochs { get; set; }

    /// <summary>Ends at this many updates in all, earlier calls included.</summary>
    public long? Steps { get; set; }

    /// <summary>Samples in each batch.</summary>
    public int BatchSize { get; set; } = 64;

    /// <summary>A new order for each epoch; by default, unless the data is a stream.</summary>
    public bool? Shuffle { get; set; }

    /// <summary>Skips the short batch at the end of an epoch.</summary>
    public bool DropLast { get; set; }

    /// <summary>What is evaluated after each period, and after the last update.</summary>
    public TrainingData? Validation { get; set; }

    /// <summary><see cref="BatchSize"/> by default.</summary>
    public int? ValidationBatchSize { get; set; }

    /// <summary>In updates; by default, each epoch.</summary>
    public long? EvaluationPeriod { get; set; }

    /// <summary>In updates; by default, each batch.</summary>
    public long? DisplayPeriod { get; set; }

    /// <summary>
    /// Gets every batch of either kind, and the value that each term of the loss read. Both are
    /// valid only during the call.
    /// </summary>
    public Action<TrainingProgress, Batch, IReadOnlyList<OrtValue>>? AfterForward { get; set; }

    /// <summary>Gets the mean loss of each display period.</summary>
    public Action<TrainingProgress>? Display { get; set; }

    /// <summary>Gets the mean loss of each evaluation.</summary>
    public Action<TrainingProgress>? AfterEvaluation { get; set; }

    /// <summary>Gets the mean loss of each epoch, after its evaluation.</summary>
    public Action<TrainingProgress>? AfterEpoch { get; set; }
}
