using static Orlop.OrtTrainingLongParameter;
using static Orlop.OrtTrainingStringParameter;

namespace Orlop;

/// <summary>
/// The settings and events of a <see cref="TrainingSession"/> that was made without arguments. Its
/// Initialize fixes the settings. Handlers run on the thread that trains.
/// </summary>
public sealed partial class TrainingParameters
{
    // A key that is absent has an empty text, a count of 0, or is off.
    private readonly Dictionary<OrtTrainingStringParameter, string> _texts = new()
    {
        [ORT_TRAINING_INPUT_LABELS] = "labels",
        [ORT_TRAINING_OUTPUT_LOSS] = "loss",
    };

    private readonly Dictionary<OrtTrainingLongParameter, long> _counts = new()
    {
        [ORT_TRAINING_TRAIN_BATCH_SIZE] = 100,
        [ORT_TRAINING_EVAL_BATCH_SIZE] = 100,
        [ORT_TRAINING_DISPLAY_LOSS_STEPS] = 1,
    };

    private readonly Dictionary<OrtTrainingBooleanParameter, bool> _switches = [];
    private double _learningRate = 0.01;
    private OrtTrainingOptimizer _optimizer;
    private OrtTrainingLossFunction _loss;

    private ReadOnlyMemory<byte> _modelBytes;
    private SessionOptions? _sessionOptions;
    private long _trainingSampleCount;
    private long _testingSampleCount;
    private long _shuffleBufferSize = 256 << 20;
    private int _seed;

    internal TrainingParameters()
    {
    }

    /// <summary>The model itself, in place of its path.</summary>
    public ReadOnlyMemory<byte> ModelBytes
    {
        get => _modelBytes;
        set => Change(ref _modelBytes, value);
    }

    /// <summary>
    /// Where EndTraining saves the trained model; by default, nowhere. It may be set at any time.
    /// </summary>
    public string? TrainedModelPath { get; set; }

    /// <summary>Threads, custom operators and so on. They are read by Initialize.</summary>
    public SessionOptions? SessionOptions
    {
        get => _sessionOptions;
        set => Change(ref _sessionOptions, value);
    }

    /// <summary>
    /// The size of an epoch, whose last batch may be short. By default 0, for an endless stream.
    /// </summary>
    public long TrainingSampleCount
    {
        get => _trainingSampleCount;
        set => Change(ref _trainingSampleCount, InRange(value, 0, long.MaxValue));
    }

    /// <summary>
    /// How many samples each evaluation goes through. By default 0, for the next batch of a stream.
    /// </summary>
    public long TestingSampleCount
    {
        get => _testingSampleCount;
        set => Change(ref _testingSampleCount, InRange(value, 0, long.MaxValue));
    }

    /// <summary>
    /// How many bytes of samples are read ahead where shuffling needs that; 256 MB by default.
    /// </summary>
    public long ShuffleBufferSize
    {
        get => _shuffleBufferSize;
        set => Change(ref _shuffleBufferSize, InRange(value, 1, long.MaxValue));
    }

    /// <summary>Seeds shuffling and Dropout; 0 by default.</summary>
    public int Seed
    {
        get => _seed;
        set => Change(ref _seed, value);
    }

    /// <summary>Sets a path or a name.</summary>
    public void SetTrainingParameter(OrtTrainingStringParameter key, string value)
    {
        ArgumentNullException.ThrowIfNull(value);
        Change(_texts, Known(key), value);
    }

    /// <summary>Sets a count.</summary>
    public void SetTrainingParameter(OrtTrainingLongParameter key, long value)
    {
        (long least, long most) = key switch
        {
            ORT_TRAINING_TRAIN_BATCH_SIZE or ORT_TRAINING_EVAL_BATCH_SIZE => (1, int.MaxValue),
            ORT_TRAINING_NUM_TRAIN_STEPS => (1, long.MaxValue),
            _ => (0, long.MaxValue),
        };
        Change(_counts, Known(key), InRange(value, least, most));
    }

    /// <summary>Sets the learning rate.</summary>
    public void SetTrainingParameter(OrtTrainingNumericParameter key, double value)
    {
        Known(key);
        if (!double.IsFinite(value) || value < 0)
        {
            throw new ArgumentOutOfRangeException(
                nameof(value), value, "It must be finite, and not negative.");
        }
        Change(ref _learningRate, value);
    }

    /// <summary>Sets a switch.</summary>
    public void SetTrainingParameter(OrtTrainingBooleanParameter key, bool value) =>
        Change(_switches, Known(key), value);

    /// <summary>A path or a name; empty if there is none.</summary>
    public string GetTrainingParameter(OrtTrainingStringParameter key) =>
        _texts.GetValueOrDefault(Known(key), "");

    /// <summary>A count.</summary>
    public long GetTrainingParameter(OrtTrainingLongParameter key) =>
        _counts.GetValueOrDefault(Known(key));

    /// <summary>The learning rate.</summary>
    public double GetTrainingParameter(OrtTrainingNumericParameter key)
    {
        Known(key);
        return _learningRate;
    }

    /// <summary>A switch.</summary>
    public bool GetTrainingParameter(OrtTrainingBooleanParameter key) =>
        _switches.GetValueOrDefault(Known(key));

    /// <summary>Chooses the optimizer.</summary>
    public void SetTrainingOptimizer(OrtTrainingOptimizer optimizer) =>
        Change(ref _optimizer, Known(optimizer));

    /// <summary>The optimizer.</summary>
    public OrtTrainingOptimizer GetTrainingOptimizer() => _optimizer;

    /// <summary>Chooses the loss.</summary>
    public void SetTrainingLossFunction(OrtTrainingLossFunction loss) =>
        Change(ref _loss, Known(loss));

    /// <summary>The loss.</summary>
    public OrtTrainingLossFunction GetTrainingLossFunction() => _loss;

    private static T Known<T>(T key)
        where T : struct, Enum =>
        Enum.IsDefined(key)
            ? key
            : throw new ArgumentOutOfRangeException(nameof(key), key, "There is no such member.");

    private static long InRange(long value, long least, long most) =>
        value >= least && value <= most
            ? value
            : throw new ArgumentOutOfRangeException(
                nameof(value), value, $"It must be from {least} to {most}.");

    private void Change<T>(ref T setting, T value) => setting = UnlessFixed(value);

    private void Change<TKey, T>(Dictionary<TKey, T> settings, TKey key, T value)
        where TKey : notnull =>
        settings[key] = UnlessFixed(value);

    private T UnlessFixed<T>(T value) =>
        IsFixed
            ? throw new InvalidOperationException("Parameters cannot be changed after Initialize.")
            : value;
}
