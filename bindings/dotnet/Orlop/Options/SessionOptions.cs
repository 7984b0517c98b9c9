using Orlop.Interop;

namespace Orlop;

#pragma warning disable CS1591 // The names say it all.
/// <summary>ORT_DISABLE_ALL switches graph rewrites off; every other level has them all.</summary>
public enum GraphOptimizationLevel
{
    ORT_DISABLE_ALL = 0,
    ORT_ENABLE_BASIC = 1,
    ORT_ENABLE_EXTENDED = 2,
    ORT_ENABLE_LAYOUT = 3,
    ORT_ENABLE_ALL = 99,
}

/// <summary>Ignored: operators run one after another.</summary>
public enum ExecutionMode
{
    ORT_SEQUENTIAL,
    ORT_PARALLEL,
}
#pragma warning restore CS1591

/// <summary>How a model is loaded and run. They may be disposed of once it is loaded.</summary>
public partial class SessionOptions : IDisposable
{
    private const int MostThreads = 1024;

    private readonly Dictionary<string, string> _config = [];
    private GraphOptimizationLevel _level = GraphOptimizationLevel.ORT_ENABLE_ALL;
    private bool _usesSharedThreads, _isDisposed;

    /// <summary>How many threads work on one run; 0 for one on each CPU.</summary>
    public int IntraOpNumThreads { get; set; }

    /// <summary>Whether the graph is rewritten to run faster.</summary>
    public GraphOptimizationLevel GraphOptimizationLevel
    {
        get => _level;
        set => _level = Enum.IsDefined(value)
            ? value
            : throw Errors.InvalidArgument($"{value} is no level of optimization");
    }

    /// <summary>The most bytes for packed weights and workspaces; 0 for no limit.</summary>
    public long MemoryLimit { get; set; }

    /// <summary>Whether an inference session records how long each operator takes.</summary>
    public bool EnableProfiling { get; set; }

    /// <summary>The start of the profile's path. The time and ".json" are added.</summary>
    public string ProfileOutputPathPrefix { get; set; } = "onnxruntime_profile_";

    /// <summary>Where a session saves its graph, with supplied weights and fixed sizes.</summary>
    public string OptimizedModelFilePath { get; set; } = "";

    /// <summary>The name on the session's messages.</summary>
    public string LogId { get; set; } = "";

    /// <summary>The least grave messages to log. Until it is set, the OrtEnv decides.</summary>
    public OrtLoggingLevel LogSeverityLevel
    {
        get => OwnLogLevel ?? OrtLoggingLevel.ORT_LOGGING_LEVEL_WARNING;
        set => OwnLogLevel = value;
    }

    /// <summary>Ignored.</summary>
    public int LogVerbosityLevel { get; set; }

    /// <summary>Ignored: operators run one after another.</summary>
    public int InterOpNumThreads { get; set; }

    /// <summary>Ignored: operators run one after another.</summary>
    public ExecutionMode ExecutionMode { get; set; }

    /// <summary>Ignored: memory is always planned.</summary>
    public bool EnableMemoryPattern { get; set; } = true;

    /// <summary>Ignored: see <see cref="MemoryLimit"/>.</summary>
    public bool EnableCpuMemArena { get; set; } = true;

    internal OrtLoggingLevel? OwnLogLevel { get; private set; }

    /// <summary>Has sessions use the threads of the <see cref="OrtEnv"/>.</summary>
    public void DisablePerSessionThreads() => _usesSharedThreads = true;

    /// <summary>Sets one of ONNX Runtime's config entries. Most of them are ignored.</summary>
    public void AddSessionConfigEntry(string configKey, string configValue)
    {
        ThrowIfDisposed();
        ArgumentNullException.ThrowIfNull(configValue);
        if (string.IsNullOrEmpty(configKey))
        {
            throw Errors.InvalidArgument("the key of a config entry is empty");
        }
        _config[configKey] = configValue;
    }

    /// <summary>Lets go of the weights and libraries that were added.</summary>
    public void Dispose()
    {
        Dispose(disposing: true);
        GC.SuppressFinalize(this);
    }

    internal static int ClampThreads(int threads) => Math.Clamp(threads, 0, MostThreads);

    internal string? ConfigEntry(string key) =>
        _config.TryGetValue(key, out string? value) && value != "" ? value : null;

    /// <summary>Fails for settings that Orlop lacks, and cannot ignore.</summary>
    internal void RefuseWhatCannotBeDone()
    {
        if (ConfigEntry("session.disable_cpu_ep_fallback") == "1")
        {
            const string Forbids = "'session.disable_cpu_ep_fallback' forbids the CPU, which";
            throw Device is null
                ? Errors.Fail($"{Forbids} is the only provider")
                : Errors.NotImplemented(
                    $"{Forbids} Orlop cannot rule out: it places operators as it runs");
        }
        if (ConfigEntry("ep.context_enable") == "1")
        {
            throw Errors.NotImplemented(
                "'ep.context_enable' asks for a compiled model, which Orlop does not write");
        }
        RefuseOrtFormat();
    }

    /// <summary>New native options for running, which the caller owns.</summary>
    internal SessionOptionsHandle ToSessionOptions()
    {
        ThrowIfDisposed();
        if (MemoryLimit < 0)
        {
            throw Errors.InvalidArgument($"the memory limit, {MemoryLimit}, is negative");
        }
        ThreadPoolHandle? threads = _usesSharedThreads ? SharedThreads() : null;
        Native.Check(Native.orlop_session_options_create(out var running));
        Native.Check(threads is null
            ? Native.orlop_session_options_set_threads(running, ClampThreads(IntraOpNumThreads))
            : Native.orlop_session_options_set_thread_pool(running, threads));
        Native.Check(
            Native.orlop_session_options_set_memory_limit(running, checked((nuint)MemoryLimit)));
        if (Device is not null)
        {
            Native.Check(Native.orlop_session_options_set_device(running, Device));
        }
        if (GraphOptimizationLevel == GraphOptimizationLevel.ORT_DISABLE_ALL)
        {
            Native.Check(Native.orlop_session_options_disable_rewrite(running, "all"));
        }
        return running;
    }

    /// <summary>Lets go of the weights and libraries that were added.</summary>
    protected virtual void Dispose(bool disposing)
    {
        _isDisposed = true;
        if (disposing)
        {
            _owned.Dispose();
        }
    }

    private static ThreadPoolHandle SharedThreads() =>
        OrtEnv.Instance().Threads ?? throw Errors.Fail(
            "the session is to have no threads of its own, but the OrtEnv has none to share; " +
            "make it with threadOptions");

    private void ThrowIfDisposed() => ObjectDisposedException.ThrowIf(_isDisposed, this);
}
