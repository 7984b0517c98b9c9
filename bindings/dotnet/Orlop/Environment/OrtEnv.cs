using System.Runtime.CompilerServices;
using Orlop.Interop;

namespace Orlop;

/// <summary>What a process has once: its log, and perhaps threads that sessions share.</summary>
public sealed class OrtEnv : IDisposable
{
    private const OrtLoggingLevel DefaultLevel = OrtLoggingLevel.ORT_LOGGING_LEVEL_WARNING;

    private static readonly object Gate = new();
    private static OrtEnv? _instance;
    private static OrtLoggingLevel _nextLevel = DefaultLevel;

    private readonly EnvironmentCreationOptions _options;

    private OrtEnv(EnvironmentCreationOptions options)
    {
        _options = options;
        EnvLogLevel = options.logLevel ?? _nextLevel;
        if (options.threadOptions is { } threading)
        {
            int count = SessionOptions.ClampThreads(threading.GlobalIntraOpNumThreads);
            Native.Check(Native.orlop_thread_pool_create(count, out var threads));
            Threads = threads;
        }
    }

    /// <summary>Whether there is an instance now.</summary>
    public static bool IsCreated => Volatile.Read(ref _instance) != null;

    /// <summary>The least grave messages that are logged.</summary>
    public OrtLoggingLevel EnvLogLevel { get; set; }

    internal ThreadPoolHandle? Threads { get; }

    /// <summary>The instance, which is made with the defaults if there is none.</summary>
    public static OrtEnv Instance()
    {
        lock (Gate)
        {
            return _instance ??= new OrtEnv(default);
        }
    }

    /// <summary>Makes the instance. It fails if there is one already.</summary>
    public static OrtEnv CreateInstanceWithOptions(ref EnvironmentCreationOptions options)
    {
        lock (Gate)
        {
            return _instance is null
                ? _instance = new OrtEnv(options)
                : throw new OnnxRuntimeException(
                    ErrorCode.RuntimeException, "there is an OrtEnv already; dispose of it first");
        }
    }

    /// <summary>Sets the log level of the instance, and of any that is made later.</summary>
    public static void SetLogLevel(LogLevel level)
    {
        lock (Gate)
        {
            _nextLevel = (OrtLoggingLevel)level;
            if (_instance != null)
            {
                _instance.EnvLogLevel = _nextLevel;
            }
        }
    }

    /// <summary>The version of Orlop's native library.</summary>
    public string GetVersionString() => Native.Text(Native.orlop_version());

    /// <summary>The execution providers that can run on this machine, the CPU's last.</summary>
    public string[] GetAvailableProviders() =>
    [
        .. DeviceProvider.All.Where(each => each.CanRun()).Select(each => each.Name),
        SessionOptions.CpuProvider,
    ];

    /// <summary>Ignored: sessions draw on one heap anyway.</summary>
    public void CreateAndRegisterAllocator(OrtMemoryInfo memInfo, OrtArenaCfg arenaCfg) =>
        OrtMemoryInfo.RequireCpu(memInfo);

    /// <summary>Ignored: there is no telemetry.</summary>
    public void EnableTelemetryEvents()
    {
    }

    /// <summary>Ignored: there is no telemetry.</summary>
    public void DisableTelemetryEvents()
    {
    }

    /// <summary>Lets another instance be made. Sessions keep working.</summary>
    public void Dispose()
    {
        lock (Gate)
        {
            if (_instance == this)
            {
                _instance = null;
            }
            Threads?.Dispose();
        }
    }

    internal static void Warn(string message, [CallerMemberName] string location = "") =>
        Log(OrtLoggingLevel.ORT_LOGGING_LEVEL_WARNING, message, location: location);

    /// <summary>A session or run may have a least level and an id of its own.</summary>
    internal static void Log(
        OrtLoggingLevel level, string message, OrtLoggingLevel? least = null, string? id = null,
        [CallerMemberName] string location = "")
    {
        OrtEnv? env = Volatile.Read(ref _instance);
        if (level < (least ?? env?.EnvLogLevel ?? _nextLevel))
        {
            return;
        }
        EnvironmentCreationOptions options = env?._options ?? default;
        id = string.IsNullOrEmpty(id) ? options.logId ?? "orlop" : id;
        try
        {
            (options.loggingFunction ?? WriteToConsole)(
                options.loggingParam ?? 0, level, "orlop", id, location, message);
        }
        catch (Exception)
        {
            // A broken log must not fail the work, which may be inside a native callback.
        }
    }

    private static void WriteToConsole(
        IntPtr param, OrtLoggingLevel level, string category, string id, string location,
        string message) =>
        Console.Error.WriteLine($"[{id}] {(LogLevel)level}: {message}");
}
