using System.Runtime.InteropServices;
using Orlop.Interop;
using static Orlop.Interop.Native;

namespace Orlop;

/// <summary>How Dropout and BatchNorm run while gradients are computed.</summary>
[Flags]
public enum TrainingMode
{
    /// <summary>As in evaluation.</summary>
    None = 0,

    /// <summary>Dropout drops.</summary>
    Dropout = 1,

    /// <summary>BatchNorm uses the batch's statistics, and not its running ones.</summary>
    BatchStatistics = 2,

    /// <summary>It then moves its running ones towards them.</summary>
    UpdateStatistics = 4,

    /// <summary>All three.</summary>
    Training = Dropout | BatchStatistics | UpdateStatistics,
}

/// <summary>
/// Trains its own float32 copy of the weights of a plain ONNX model. A call that fails changes no
/// weight, statistic or optimizer state. Calls from several threads take turns, and
/// <see cref="Fit"/> is one call.
/// </summary>
public sealed partial class Trainer : IDisposable
{
    /// <summary>Each call locks it, so Dispose cannot free what a call has borrowed.</summary>
    private readonly TrainerHandle _handle;
    private readonly Profiler? _profiler;

    /// <summary>Prepares to train a model.</summary>
    /// <param name="modelPath">A .onnx file. It is mapped, so do not change it in place.</param>
    /// <param name="options">What to train, and how.</param>
    /// <param name="sessionOptions">Threads, custom operators, and weights from elsewhere.</param>
    public Trainer(
        string modelPath, TrainerOptions? options = null, SessionOptions? sessionOptions = null)
        : this(ModelLoader.Load(modelPath, sessionOptions), options, sessionOptions)
    {
    }

    /// <summary>Prepares to train a model from bytes, which are not needed afterwards.</summary>
    public Trainer(
        ReadOnlySpan<byte> model,
        TrainerOptions? options = null,
        SessionOptions? sessionOptions = null)
        : this(ModelLoader.Load(model, sessionOptions), options, sessionOptions)
    {
    }

    /// <summary>Prepares to train a model of any size from the rest of a stream.</summary>
    public Trainer(
        Stream model, TrainerOptions? options = null, SessionOptions? sessionOptions = null)
        : this(ModelLoader.Load(model, sessionOptions), options, sessionOptions)
    {
    }

    /// <summary>
    /// Takes over <paramref name="model"/>. A profile or a device replaces the options'.
    /// </summary>
    internal unsafe Trainer(
        ModelHandle model, TrainerOptions? options, SessionOptions? sessionOptions,
        ProfileHandle? profile = null, DeviceHandle? device = null)
    {
        using (model)
        {
            sessionOptions?.RefuseWhatCannotBeDone();
            using TrainerOptionsHandle training = (options ?? new()).ToNative(sessionOptions);
            using SessionOptionsHandle running = sessionOptions?.ToSessionOptions() ?? Defaults();
            nint flag = Marshal.UnsafeAddrOfPinnedArrayElement(_isCancelled, 0);
            Check(orlop_session_options_set_interrupt(running, &ReadFlag, flag));
            if (device is not null)
            {
                Check(orlop_session_options_set_device(running, device));
            }
            if (profile is not null)
            {
                Check(orlop_session_options_set_profile(running, profile));
            }
            else if (sessionOptions is { EnableProfiling: true })
            {
                _profiler = new Profiler(sessionOptions.ProfileOutputPathPrefix, running);
            }
            Check(orlop_trainer_create(model, training, running, out _handle));
        }
        InputNames = _handle.InputNames(TrainerGraph.Training);
        OutputNames = _handle.OutputNames(TrainerGraph.Training);
        LabelNames = _handle.Texts(orlop_trainer_label_count, orlop_trainer_label);
        PredictionNames = _handle.Texts(orlop_trainer_prediction_count, orlop_trainer_prediction);
        ParameterNames = _handle.Names(orlop_trainer_parameter_count, orlop_trainer_parameter);
        StatisticNames = _handle.Names(orlop_trainer_statistic_count, orlop_trainer_statistic);
        foreach (string note in Notes)
        {
            OrtEnv.Log(
                OrtLoggingLevel.ORT_LOGGING_LEVEL_WARNING, note, sessionOptions?.OwnLogLevel,
                sessionOptions?.LogId, nameof(Trainer));
        }
    }

    /// <summary>The inputs that a batch must have.</summary>
    public IReadOnlyList<string> InputNames { get; }

    /// <summary>The model's outputs.</summary>
    public IReadOnlyList<string> OutputNames { get; }

    /// <summary>
    /// The labels that a batch must have, named after an output or an input of a loss graph.
    /// </summary>
    public IReadOnlyList<string> LabelNames { get; }

    /// <summary>The value that each term of the loss reads.</summary>
    public IReadOnlyList<string> PredictionNames { get; }

    /// <summary>What the trainer found or decided that you should know. Also logged.</summary>
    public IReadOnlyList<string> Notes =>
        Read(() => _handle.Texts(orlop_trainer_note_count, orlop_trainer_note));

    /// <summary>How many threads a step uses.</summary>
    public int Threads => Read(() => orlop_trainer_threads(_handle));

    /// <summary>Updates so far.</summary>
    public long StepCount => Read(() => orlop_trainer_step_count(_handle));

    /// <summary>The base rate, which the schedule multiplies.</summary>
    public double LearningRate
    {
        get => Read(() => orlop_trainer_base_rate(_handle));
        set => Call(() => orlop_trainer_set_rate(_handle, value));
    }

    /// <summary>The rate of the next update.</summary>
    public double ScheduledLearningRate => Read(() => orlop_trainer_rate(_handle));

    /// <summary>
    /// At first <see cref="TrainingMode.Training"/>, or for an adapter only Dropout. Evaluation
    /// always runs with none.
    /// </summary>
    public TrainingMode Mode
    {
        get => Read(() => orlop_trainer_mode(_handle));
        set => Call(() => orlop_trainer_set_mode(_handle, value));
    }

    /// <summary>Fails as the constructor would, but copies no weight.</summary>
    /// <returns>A line that says how much would train, and one for each note.</returns>
    public static string CheckTraining(
        string modelPath, TrainerOptions? options = null, SessionOptions? sessionOptions = null) =>
        CheckTraining(ModelLoader.Load(modelPath, sessionOptions), options, sessionOptions);

    /// <inheritdoc cref="CheckTraining(string, TrainerOptions, SessionOptions)"/>
    public static string CheckTraining(
        ReadOnlySpan<byte> model,
        TrainerOptions? options = null,
        SessionOptions? sessionOptions = null) =>
        CheckTraining(ModelLoader.Load(model, sessionOptions), options, sessionOptions);

    /// <summary>Starts Dropout's and shuffling's random choices anew.</summary>
    public void SetSeed(long seed) => Call(() => orlop_trainer_set_seed(_handle, seed));

    /// <summary>
    /// Lets infinities and NaNs into the weights, in place of a <see cref="NotFiniteException"/>.
    /// </summary>
    public void AllowNotFinite(bool allow) =>
        Call(() => orlop_trainer_allow_not_finite(_handle, allow));

    /// <summary>Writes the profile that the session options asked for, and ends it.</summary>
    /// <returns>Its path; empty if there is no profile, or it was written before.</returns>
    public string EndProfiling()
    {
        ObjectDisposedException.ThrowIf(_handle.IsClosed, this);
        return _profiler?.End() ?? "";
    }

    /// <summary>Stops a loop that is under way, frees the trainer, and ends its profile.</summary>
    public void Dispose()
    {
        StopFit();
        lock (_handle)
        {
            _handle.Dispose();
        }
        _profiler?.EndAndDispose();
    }

    private static string CheckTraining(
        ModelHandle model, TrainerOptions? options, SessionOptions? sessionOptions)
    {
        using (model)
        {
            using TrainerOptionsHandle training = (options ?? new()).ToNative(sessionOptions);
            Check(orlop_model_check_training(model, training, out nint report));
            return TakeText(report);
        }
    }

    private static SessionOptionsHandle Defaults()
    {
        using var defaults = new SessionOptions();
        return defaults.ToSessionOptions();
    }

    private void Call(Func<nint> call)
    {
        lock (_handle)
        {
            Check(call(), _cancellation);
        }
    }

    private T Read<T>(Func<T> read)
    {
        lock (_handle)
        {
            return read();
        }
    }
}
