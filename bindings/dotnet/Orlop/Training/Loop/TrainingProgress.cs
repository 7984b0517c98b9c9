namespace Orlop;

/// <summary>Where <see cref="Trainer.Fit"/> is.</summary>
public sealed record TrainingProgress
{
    /// <summary>Updates so far.</summary>
    public long Step { get; init; }

    /// <summary>Whole epochs so far.</summary>
    public long Epoch { get; init; }

    /// <summary>Samples so far in this epoch.</summary>
    public long Offset { get; init; }

    /// <summary>How many this is about: a batch, a period, an evaluation or an epoch.</summary>
    public long Samples { get; init; }

    /// <summary>Their mean loss.</summary>
    public double Loss { get; init; }

    /// <summary>The rate of the next update.</summary>
    public double LearningRate { get; init; }

    /// <summary>Whether the samples are validation data.</summary>
    public bool IsEvaluation { get; init; }
}
