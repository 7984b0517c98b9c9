namespace Orlop;

// Training a plain model through events, as MyCaffe's fork of ONNX Runtime does.
public partial class TrainingSession
{
    private readonly TrainingParameters? _parameters;
    private EventRun? _run;
    private Stage _stage;
    private volatile bool _isDisposed;

    /// <summary>
    /// Makes a session that trains a plain model through the events of <see cref="Parameters"/>.
    /// Set those up, and then call Initialize, RunTraining and EndTraining, one at a time.
    /// </summary>
    public TrainingSession() => _parameters = new();

    private enum Stage
    {
        New,
        Initialized,
        Busy,
        Run,
        Ended,
    }

    /// <summary>The settings and events of a session that was made without arguments.</summary>
    public TrainingParameters Parameters
    {
        get
        {
            ObjectDisposedException.ThrowIf(_isDisposed, this);
            return _parameters ?? throw new InvalidOperationException(
                "This session trains artifacts. For events, make one without arguments.");
        }
    }

    /// <summary>
    /// After Initialize, the session's trainer: for the trained model as bytes, checkpoints,
    /// weights and the learning rate. Handlers may use it.
    /// </summary>
    public Trainer Trainer => Run.Trainer;

    private bool TrainsByEvents => _parameters is not null;

    private EventRun Run => Parameters.IsFixed
        ? _run!
        : throw new InvalidOperationException("Call Initialize first.");

    /// <summary>Loads the model, checks that it can train, and starts the log.</summary>
    /// <param name="env">The process's environment, which gets any warning.</param>
    public void Initialize(OrtEnv env)
    {
        ArgumentNullException.ThrowIfNull(env);
        if (Parameters.IsFixed)
        {
            throw new InvalidOperationException("Initialize has been called already.");
        }
        Parameters.CheckIsReady();
        _run = new EventRun(Parameters);
        (Parameters.IsFixed, _stage) = (true, Stage.Initialized);
    }

    /// <summary>
    /// Takes the steps. An exception in a handler stops that and is thrown here. After an exception
    /// or a cancellation, another call takes the steps that are left.
    /// </summary>
    public void RunTraining(CancellationToken cancellation = default)
    {
        EventRun run = RequireIdle();
        if (_stage == Stage.Run && run.StepsLeft <= 0)
        {
            throw new InvalidOperationException("All steps have been taken; call EndTraining.");
        }
        Parameters.CheckHandlers();
        WhileBusy(() => run.Train(cancellation));
    }

    /// <summary>
    /// Saves the model to <see cref="TrainingParameters.TrainedModelPath"/> if that is set, and
    /// evaluates it once more. If that fails, it may be called again.
    /// </summary>
    public void EndTraining(CancellationToken cancellation = default)
    {
        EventRun run = RequireIdle();
        if (_stage != Stage.Run)
        {
            throw new InvalidOperationException("Call RunTraining first.");
        }
        WhileBusy(() => run.End(cancellation));
        _stage = Stage.Ended;
    }

    private EventRun RequireIdle()
    {
        EventRun run = Run;
        return _stage switch
        {
            Stage.Busy => throw new InvalidOperationException("The session is training already."),
            Stage.Ended => throw new InvalidOperationException("EndTraining has been called."),
            _ => run,
        };
    }

    private void WhileBusy(Action work)
    {
        _stage = Stage.Busy;
        try
        {
            work();
        }
        finally
        {
            _stage = Stage.Run;
        }

        // Dispose stops the loop quietly, which must not pass for a finished run.
        ObjectDisposedException.ThrowIf(_isDisposed, this);
    }

    private void DisposeOfEvents()
    {
        _isDisposed = true;
        _run?.Dispose();
    }
}
