using static Orlop.OrtTrainingBooleanParameter;
using static Orlop.OrtTrainingLongParameter;
using static Orlop.OrtTrainingStringParameter;

namespace Orlop;

public sealed partial class TrainingParameters
{
    private bool _isSetUp;
    private string[]? _feedNames;

    /// <summary>Asks for each training batch.</summary>
    public event EventHandler<DataBatchArgs>? OnGetTrainingDataBatch;

    /// <summary>Asks for each testing batch. Without a handler, nothing is evaluated.</summary>
    public event EventHandler<DataBatchArgs>? OnGetTestingDataBatch;

    /// <summary>Gets the results of each testing batch and displayed training batch.</summary>
    public event EventHandler<ErrorFunctionArgs>? OnErrorFunction;

    /// <summary>Follows each displayed training batch, and each evaluation.</summary>
    public event EventHandler<EvaluationFunctionArgs>? OnEvaluationFunction;

    /// <summary>
    /// After Initialize, the name and shape of each feed. A shape starts with the batch size, has
    /// -1 where the model does not tell, and for the labels is that of one-hot ones.
    /// </summary>
    public List<KeyValuePair<string, List<int>>> ExpectedInputs { get; internal set; } = [];

    /// <summary>After Initialize, the names and shapes of the predictions and the loss.</summary>
    public List<KeyValuePair<string, List<int>>> ExpectedOutputs { get; internal set; } = [];

    internal bool IsFixed { get; set; }

    internal string[] FeedNames =>
        _feedNames ?? throw new InvalidOperationException("Call SetupTrainingData first.");

    internal bool HasTestingData => OnGetTestingDataBatch is not null;

    /// <summary>Checks that the settings are complete. It must come before Initialize.</summary>
    public void SetupTrainingParameters()
    {
        CheckSettings();
        Change(ref _isSetUp, true);
    }

    /// <summary>Names the tensors of a batch. It must come before Initialize.</summary>
    /// <param name="feedNames">The model's inputs and the labels, in any order.</param>
    public void SetupTrainingData(IEnumerable<string> feedNames)
    {
        ArgumentNullException.ThrowIfNull(feedNames);
        Change(ref _feedNames, [.. feedNames]);
    }

    internal void CheckIsReady()
    {
        Require(_isSetUp, "Call SetupTrainingParameters first.");
        CheckSettings();
        string labels = GetTrainingParameter(ORT_TRAINING_INPUT_LABELS);
        Require(FeedNames.Contains(labels), $"The feeds must include the labels, '{labels}'.");
    }

    internal void CheckHandlers()
    {
        Require(OnGetTrainingDataBatch is not null, "OnGetTrainingDataBatch has no handler.");
        Require(
            HasTestingData || GetTrainingParameter(ORT_TRAINING_EVAL_PERIOD) == 0,
            $"{ORT_TRAINING_EVAL_PERIOD} is set, but OnGetTestingDataBatch has no handler.");
    }

    internal DataBatchArgs AskForBatch(ReadOnlySpan<long> samples, bool isTesting)
    {
        var request = new DataBatchArgs(samples.ToArray(), this);
        (isTesting ? OnGetTestingDataBatch : OnGetTrainingDataBatch)?.Invoke(this, request);
        string name = isTesting ? nameof(OnGetTestingDataBatch) : nameof(OnGetTrainingDataBatch);
        Require(
            request.Values.Count == FeedNames.Length && !request.Values.Contains(null!),
            $"{name} must add one value for each of {string.Join(", ", FeedNames)}.");
        return request;
    }

    internal void Raise(ErrorFunctionArgs results) => OnErrorFunction?.Invoke(this, results);

    internal void Raise(EvaluationFunctionArgs sum) => OnEvaluationFunction?.Invoke(this, sum);

    private static void Require(bool condition, string message)
    {
        if (!condition)
        {
            throw new InvalidOperationException(message);
        }
    }

    private void CheckSettings()
    {
        bool hasPath = GetTrainingParameter(ORT_TRAINING_MODEL_PATH) != "";
        bool hasBytes = !ModelBytes.IsEmpty;
        Require(hasPath != hasBytes, $"Set either {ORT_TRAINING_MODEL_PATH} or ModelBytes.");
        Require(
            GetTrainingParameter(ORT_TRAINING_NUM_TRAIN_STEPS) > 0,
            $"Set {ORT_TRAINING_NUM_TRAIN_STEPS}.");
        foreach (var key in new[] { ORT_TRAINING_USE_PROFILER, ORT_TRAINING_USE_TENSORBOARD })
        {
            Require(
                !GetTrainingParameter(key) || GetTrainingParameter(ORT_TRAINING_LOG_PATH) != "",
                $"{key} needs a folder to write to: set {ORT_TRAINING_LOG_PATH}.");
        }
    }
}
