using Orlop.Interop;

namespace Orlop;

/// <summary>
/// Trains on ONNX Runtime's training artifacts: a checkpoint, and graphs for training, evaluation
/// and the optimizer. Either of the last two may be null or empty, and what needs it then fails.
/// Calls from several threads take turns. A plain model needs only a <see cref="Trainer"/>.
/// </summary>
public partial class TrainingSession : IDisposable
{
    /// <summary>Null in a session that was not made from artifacts.</summary>
    private readonly ArtifactTrainer? _artifacts;

    /// <summary>Prepares to train <paramref name="state"/> in place, by graphs in files.</summary>
    public TrainingSession(
        CheckpointState state, string trainModelPath, string? evalModelPath,
        string? optimizerModelPath)
        : this(null, state, trainModelPath, evalModelPath, optimizerModelPath)
    {
    }

    /// <summary>Takes the graphs from files, and has no eval graph.</summary>
    public TrainingSession(CheckpointState state, string trainModelPath, string? optimizerModelPath)
        : this(null, state, trainModelPath, null, optimizerModelPath)
    {
    }

    /// <summary>Takes options, and the graphs from files.</summary>
    public TrainingSession(
        SessionOptions? options, CheckpointState state, string trainModelPath,
        string? evalModelPath, string? optimizerModelPath)
    {
        Func<ModelHandle> From(string? path) =>
            () => string.IsNullOrEmpty(path) ? new() : ModelLoader.Load(path, options);

        _artifacts = new(
            options, state, From(trainModelPath), From(evalModelPath), From(optimizerModelPath));
    }

    /// <summary>Takes the graphs as bytes, which are not needed afterwards.</summary>
    public TrainingSession(
        CheckpointState state, byte[] trainModel, byte[]? evalModel, byte[]? optimizerModel)
        : this(null, state, trainModel, evalModel, optimizerModel)
    {
    }

    /// <summary>Takes options, and the graphs as bytes, which are not needed afterwards.</summary>
    public TrainingSession(
        SessionOptions? options, CheckpointState state, byte[] trainModel, byte[]? evalModel,
        byte[]? optimizerModel)
    {
        Func<ModelHandle> From(byte[]? bytes) =>
            () => bytes is null or [] ? new() : ModelLoader.Load(bytes, options);

        _artifacts = new(options, state, From(trainModel), From(evalModel), From(optimizerModel));
    }

    /// <summary>Takes each graph from the rest of a stream, which may exceed 2 GB.</summary>
    public TrainingSession(
        CheckpointState state, Stream trainModel, Stream? evalModel, Stream? optimizerModel)
        : this(null, state, trainModel, evalModel, optimizerModel)
    {
    }

    /// <summary>Takes options, and each graph from the rest of a stream.</summary>
    public TrainingSession(
        SessionOptions? options, CheckpointState state, Stream trainModel, Stream? evalModel,
        Stream? optimizerModel)
    {
        Func<ModelHandle> From(Stream? stream) =>
            () => stream is null ? new() : ModelLoader.Load(stream, options);

        _artifacts = new(options, state, From(trainModel), From(evalModel), From(optimizerModel));
    }

    private ArtifactTrainer Artifacts
    {
        get
        {
            ArtifactTrainer artifacts = _artifacts ?? throw new InvalidOperationException(
                "that needs a session which was made from training artifacts");
            ObjectDisposedException.ThrowIf(artifacts.IsDisposed, this);
            return artifacts;
        }
    }

    /// <summary>The inputs that a step of the training or the eval graph takes, in order.</summary>
    public List<string> InputNames(bool training) => [.. Graph(training).Inputs];

    /// <summary>The outputs that a step of the training or the eval graph gives.</summary>
    public List<string> OutputNames(bool training) => [.. Graph(training).Outputs];

    /// <summary>Frees the session. Its checkpoint stays valid.</summary>
    public void Dispose()
    {
        Dispose(true);
        GC.SuppressFinalize(this);
    }

    /// <summary>Frees the session, unless a finalizer is the caller.</summary>
    protected virtual void Dispose(bool disposing)
    {
        if (disposing)
        {
            _artifacts?.Dispose();
            DisposeOfEvents();
        }
    }

    private ArtifactTrainer.Signature Graph(bool training) =>
        training ? Artifacts.Training : Artifacts.Evaluation;
}
