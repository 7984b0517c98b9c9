using Orlop.Interop;

namespace Orlop;

/// <summary>Runs a model. Any number of threads may do so at once.</summary>
public partial class InferenceSession : IDisposable
{
    private readonly ModelHandle _model;
    private readonly SessionHandle _session;
    private readonly Profiler? _profiler;
    private readonly OrtLoggingLevel? _logLevel;
    private readonly string _logId;
    private volatile bool _isDisposed;

    /// <summary>
    /// Opens a file, which is mapped: while the session lives, replace it only by renaming.
    /// </summary>
    public InferenceSession(
        string modelPath, SessionOptions? options = null,
        PrePackedWeightsContainer? prepackedWeightsContainer = null)
        : this(ModelLoader.Load(modelPath, options), options)
    {
    }

    /// <summary>Opens a file. The container is ignored.</summary>
    public InferenceSession(string modelPath, PrePackedWeightsContainer prepackedWeightsContainer)
        : this(modelPath)
    {
    }

    /// <summary>Reads a model from a copy of the bytes.</summary>
    public InferenceSession(
        byte[] model, SessionOptions? options = null,
        PrePackedWeightsContainer? prepackedWeightsContainer = null)
        : this(new ReadOnlySpan<byte>(model), options)
    {
    }

    /// <summary>Reads a model from a copy of the bytes. The container is ignored.</summary>
    public InferenceSession(byte[] model, PrePackedWeightsContainer prepackedWeightsContainer)
        : this(model)
    {
    }

    /// <summary>Reads a model from a copy of the bytes.</summary>
    public InferenceSession(ReadOnlySpan<byte> model, SessionOptions? options = null)
        : this(ModelLoader.Load(model, options), options)
    {
    }

    /// <summary>Reads a model from a copy of the bytes.</summary>
    public InferenceSession(ReadOnlyMemory<byte> model, SessionOptions? options = null)
        : this(model.Span, options)
    {
    }

    /// <summary>Reads a model of any size from the rest of a stream, and leaves it open.</summary>
    public InferenceSession(Stream model, SessionOptions? options = null)
        : this(ModelLoader.Load(model, options), options)
    {
    }

    /// <summary>Takes over the reference.</summary>
    internal InferenceSession(ModelHandle model, SessionOptions? options)
    {
        _model = model;
        _logLevel = options?.OwnLogLevel;
        _logId = options?.LogId ?? "";
        try
        {
            OrtEnv.Instance();
            options?.RefuseWhatCannotBeDone();
            using SessionOptionsHandle running = options?.ToSessionOptions() ?? new();
            if (options is { EnableProfiling: true })
            {
                _profiler = new Profiler(options.ProfileOutputPathPrefix, running);
            }
            Native.Check(Native.orlop_session_create(model, running, out _session));
            options?.SaveIfAsked(model);

            InputMetadata = NodeMetadata.OfInputs(model);
            OutputMetadata = NodeMetadata.OfOutputs(model);
            OverridableInitializerMetadata = NodeMetadata.OfOverridables(model);
            InputNames = Array.AsReadOnly(InputMetadata.Keys.ToArray());
            OutputNames = Array.AsReadOnly(OutputMetadata.Keys.ToArray());
            ModelMetadata = new ModelMetadata(model);
        }
        catch
        {
            ReleaseHandles();
            throw;
        }
        Log("the session is ready", null);
    }

    /// <summary>The inputs that a run must feed, in the model's order.</summary>
    public IReadOnlyList<string> InputNames { get; }

    /// <summary>The model's outputs, in its order.</summary>
    public IReadOnlyList<string> OutputNames { get; }

    /// <summary>The type and shape of each input.</summary>
    public IReadOnlyDictionary<string, NodeMetadata> InputMetadata { get; }

    /// <summary>The type and shape of each output.</summary>
    public IReadOnlyDictionary<string, NodeMetadata> OutputMetadata { get; }

    /// <summary>The inputs that have an initializer, which a run may feed in its place.</summary>
    public IReadOnlyDictionary<string, NodeMetadata> OverridableInitializerMetadata { get; }

    /// <summary>What its author wrote about the model.</summary>
    public ModelMetadata ModelMetadata { get; }

    /// <summary>When the profile began, in nanoseconds since 1970; 0 if there is none.</summary>
    public ulong ProfilingStartTimeNs => _profiler?.StartTime ?? 0;

    internal SessionHandle Handle
    {
        get
        {
            ThrowIfDisposed();
            return _session;
        }
    }

    /// <summary>Every value that a run can be asked for or fed, with its inferred type.</summary>
    /// <param name="pattern">A name, in which '*' is any characters and '?' is one.</param>
    public IReadOnlyDictionary<string, NodeMetadata> GetValueMetadata(string? pattern = null)
    {
        ThrowIfDisposed();
        Native.Check(Native.orlop_model_list_values(_model, pattern, out var list));
        using (list)
        {
            return NodeMetadata.OfList(list);
        }
    }

    /// <summary>The bytes that the session holds now.</summary>
    public MemoryUsage GetMemoryUsage()
    {
        MemoryUsage usage = MemoryUsage.Blank;
        Native.Check(Native.orlop_session_memory_usage(Handle, ref usage));
        return usage;
    }

    /// <summary>Gives the system all the memory that the next run can make again.</summary>
    public void Trim() => Native.orlop_session_trim(Handle);

    /// <summary>Writes the profile as Chrome's trace JSON, and records no more.</summary>
    /// <returns>Its path; empty if there is no profile, or it was written before.</returns>
    public string EndProfiling()
    {
        ThrowIfDisposed();
        return _profiler?.End() ?? "";
    }

    /// <summary>Frees the session after the runs under way. Results stay valid.</summary>
    public void Dispose()
    {
        Dispose(disposing: true);
        GC.SuppressFinalize(this);
    }

    internal void Log(string message, RunOptions? run) =>
        OrtEnv.Log(
            OrtLoggingLevel.ORT_LOGGING_LEVEL_INFO, message, run?.OwnLogLevel ?? _logLevel,
            string.IsNullOrEmpty(run?.LogId) ? _logId : run.LogId, nameof(InferenceSession));

    /// <summary>Frees the session, and writes its profile if that was not done.</summary>
    protected virtual void Dispose(bool disposing)
    {
        if (!disposing || _isDisposed)
        {
            return;
        }
        _isDisposed = true;
        _profiler?.EndAndDispose();
        ReleaseHandles();
    }

    private void ReleaseHandles()
    {
        _session?.Dispose();
        _profiler?.Dispose();
        _model.Dispose();
    }

    private void ThrowIfDisposed() => ObjectDisposedException.ThrowIf(_isDisposed, this);
}
