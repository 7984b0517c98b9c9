using Orlop.Interop;
using static Orlop.Interop.Native;

namespace Orlop;

/// <summary>A kind of loss. Those that take labels are means, with PyTorch's formulas.</summary>
public enum LossKind
{
    /// <summary>Of logits, against class indices or probabilities of their shape.</summary>
    CrossEntropy,

    /// <summary>Binary cross-entropy of logits, against probabilities of their shape.</summary>
    BceWithLogits,

    /// <summary>The squared error.</summary>
    Mse,

    /// <summary>The absolute error.</summary>
    L1,

    /// <summary>Squared up to <see cref="Loss.Delta"/>, and absolute beyond it.</summary>
    Huber,

    /// <summary>The mean of a value that the model computes. It takes no labels.</summary>
    Model,

    /// <summary>Its gradient is given to <see cref="Trainer.Backward"/>.</summary>
    External,
}

/// <summary>One term of the loss, which is the weighted sum of its terms.</summary>
public sealed class Loss
{
    private readonly LossKind _kind;
    private readonly Func<SessionOptions?, ModelHandle>? _loadGraph;

    /// <summary>A term of a kind that is built in.</summary>
    public Loss(LossKind kind) => _kind = kind;

    /// <summary>
    /// The mean of the first output of an ONNX graph. An input that has the name of a value of the
    /// trained model reads that value, and the others take labels. The first input reads
    /// <see cref="Output"/> instead, if that is given or no input names a result.
    /// </summary>
    public Loss(string graphPath)
    {
        ArgumentNullException.ThrowIfNull(graphPath);
        _loadGraph = options => ModelLoader.Load(graphPath, options);
    }

    /// <inheritdoc cref="Loss(string)"/>
    public Loss(ReadOnlyMemory<byte> graph) =>
        _loadGraph = options => ModelLoader.Load(graph.Span, options);

    /// <summary>Any value of the model. By default, the n-th term reads the n-th output.</summary>
    public string? Output { get; set; }

    /// <summary>Multiplies the term; 1 by default.</summary>
    public double? Weight { get; set; }

    /// <summary>Cross-entropy's weight for each class, or BCE's for the positive labels.</summary>
    public float[]? ClassWeights { get; set; }

    /// <summary>A class that cross-entropy does not count; -100 by default.</summary>
    public long? IgnoreIndex { get; set; }

    /// <summary>Of cross-entropy; 0 by default.</summary>
    public double? LabelSmoothing { get; set; }

    /// <summary>Of cross-entropy; by default, it is found from the shapes.</summary>
    public int? ClassAxis { get; set; }

    /// <summary>Of Huber's loss; 1 by default.</summary>
    public double? Delta { get; set; }

    private string KindName => _kind switch
    {
        LossKind.CrossEntropy => "cross_entropy",
        LossKind.BceWithLogits => "bce_with_logits",
        _ => _kind.ToString().ToLowerInvariant(),
    };

    internal void AddTo(TrainerOptionsHandle options, SessionOptions? sessionOptions)
    {
        nint term;
        if (_loadGraph is null)
        {
            Check(orlop_trainer_options_add_loss(options, KindName, Output, out term));
        }
        else
        {
            using SessionOptions? plugins = sessionOptions?.OnlyPlugins();
            using ModelHandle graph = _loadGraph(plugins);
            Check(orlop_trainer_options_add_loss_graph(options, graph, Output, out term));
        }

        Set(term, "weight", Weight);
        Set(term, "ignore_index", IgnoreIndex);
        Set(term, "label_smoothing", LabelSmoothing);
        Set(term, "class_axis", ClassAxis);
        Set(term, "delta", Delta);
        if (ClassWeights is not null)
        {
            Check(orlop_loss_set_class_weights(term, ClassWeights, (nuint)ClassWeights.Length));
        }
    }

    private static void Set(nint term, string name, double? value)
    {
        if (value is double number)
        {
            Check(orlop_loss_set(term, name, number));
        }
    }
}
