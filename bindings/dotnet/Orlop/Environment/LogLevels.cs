namespace Orlop;

#pragma warning disable CS1591 // The names say it all.
/// <summary>How grave a message is.</summary>
public enum OrtLoggingLevel
{
    ORT_LOGGING_LEVEL_VERBOSE,
    ORT_LOGGING_LEVEL_INFO,
    ORT_LOGGING_LEVEL_WARNING,
    ORT_LOGGING_LEVEL_ERROR,
    ORT_LOGGING_LEVEL_FATAL,
}

/// <summary>The same levels by their older names, for <see cref="OrtEnv.SetLogLevel"/>.</summary>
public enum LogLevel
{
    Verbose,
    Info,
    Warning,
    Error,
    Fatal,
}
#pragma warning restore CS1591
