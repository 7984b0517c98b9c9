namespace Orlop;

/// <summary>An optimizer, with PyTorch's formulas and defaults.</summary>
public enum OptimizerKind
{
    /// <summary>Adam with decoupled weight decay.</summary>
    AdamW,

    /// <summary>Adam, whose weight decay is a part of the gradient.</summary>
    Adam,

    /// <summary>Stochastic gradient descent, perhaps with momentum.</summary>
    Sgd,
}

/// <summary>
/// An optimizer's hyperparameters. Null leaves one as it is. A <see cref="Trainer"/> refuses those
/// that its optimizer lacks.
/// </summary>
public abstract class OptimizerSettings
{
    private protected OptimizerSettings()
    {
    }

    /// <summary>0.001 by default.</summary>
    public double? LearningRate { get; set; }

    /// <summary>Multiplies the rate, even after that has been changed. 1 by default.</summary>
    public double? LearningRateScale { get; set; }

    /// <summary>0.01 by default for AdamW, and otherwise 0.</summary>
    public double? WeightDecay { get; set; }

    /// <summary>Of Adam and AdamW; 0.9 by default.</summary>
    public double? Beta1 { get; set; }

    /// <summary>Of Adam and AdamW; 0.999 by default.</summary>
    public double? Beta2 { get; set; }

    /// <summary>Of Adam and AdamW; 1e-8 by default.</summary>
    public double? Epsilon { get; set; }

    /// <summary>Of SGD; 0 by default.</summary>
    public double? Momentum { get; set; }

    /// <summary>Whether SGD's momentum is Nesterov's; false by default.</summary>
    public bool? Nesterov { get; set; }

    /// <summary>Under the library's names.</summary>
    internal (string Name, double? Value)[] OptimizerNumbers() =>
    [
        ("lr", LearningRate),
        ("lr_scale", LearningRateScale),
        ("weight_decay", WeightDecay),
        ("beta1", Beta1),
        ("beta2", Beta2),
        ("eps", Epsilon),
        ("momentum", Momentum),
        ("nesterov", Nesterov is bool nesterov ? Convert.ToDouble(nesterov) : null),
    ];
}

/// <summary>Hyperparameters of their own for the weights that match a pattern.</summary>
/// <param name="pattern">A name, with <c>*</c> for any characters and <c>?</c> for one.</param>
public sealed class ParameterGroup(string pattern) : OptimizerSettings
{
    /// <summary>Picks the weights.</summary>
    public string Pattern { get; } = pattern ?? throw new ArgumentNullException(nameof(pattern));
}
