namespace Orlop;

/// <summary>Gets each message, on any thread. What it throws is ignored.</summary>
public delegate void DOrtLoggingFunction(
    IntPtr param, OrtLoggingLevel severity, string category, string logId, string codeLocation,
    string message);

/// <summary>What <see cref="OrtEnv.CreateInstanceWithOptions"/> takes.</summary>
public struct EnvironmentCreationOptions
{
    /// <summary>The name on messages whose session has none.</summary>
    public string? logId;

    /// <summary>The least grave messages to log; warnings by default.</summary>
    public OrtLoggingLevel? logLevel;

    /// <summary>Threads for the sessions that have none of their own.</summary>
    public OrtThreadingOptions? threadOptions;

    /// <summary>The first argument of <see cref="loggingFunction"/>.</summary>
    public IntPtr? loggingParam;

    /// <summary>Gets the messages, in place of the standard error stream.</summary>
    public DOrtLoggingFunction? loggingFunction;
}

/// <summary>The threads that sessions share.</summary>
public sealed class OrtThreadingOptions : IDisposable
{
    /// <summary>How many threads work on one run; 0 for one on each CPU.</summary>
    public int GlobalIntraOpNumThreads { get; set; }

    /// <summary>Ignored: operators run one after another.</summary>
    public int GlobalInterOpNumThreads { get; set; }

    /// <summary>Ignored: idle threads spin briefly, and then sleep.</summary>
    public bool GlobalSpinControl { get; set; }

    /// <summary>Ignored: subnormal numbers are kept.</summary>
    public void SetGlobalDenormalAsZero()
    {
    }

    /// <summary>There is nothing to free.</summary>
    public void Dispose()
    {
    }
}
