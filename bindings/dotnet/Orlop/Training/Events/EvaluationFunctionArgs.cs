namespace Orlop;

/// <summary>
/// Sums up the batches that <see cref="TrainingParameters.OnErrorFunction"/> has had since the last
/// such event: one training batch, or those of one evaluation.
/// </summary>
public sealed class EvaluationFunctionArgs : EventArgs
{
    internal EvaluationFunctionArgs(long numSamples, long step, double loss, bool isTesting) =>
        (NumSamples, Step, Loss, IsTesting) = (numSamples, step, loss, isTesting);

    /// <summary>How many samples they had.</summary>
    public long NumSamples { get; }

    /// <summary>How many updates came before them.</summary>
    public long Step { get; }

    /// <summary>Their mean loss.</summary>
    public double Loss { get; }

    /// <summary>Whether they were testing data.</summary>
    public bool IsTesting { get; }
}
