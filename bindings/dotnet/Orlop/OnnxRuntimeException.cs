namespace Orlop;

/// <summary>ONNX Runtime's kinds of error.</summary>
public enum ErrorCode
{
#pragma warning disable CS1591 // The names say it all.
    Ok,
    Fail,
    InvalidArgument,
    NoSuchFile,
    NoModel,
    EngineError,
    RuntimeException,
    InvalidProtobuf,
    ModelLoaded,
    NotImplemented,
    InvalidGraph,
#pragma warning restore CS1591
}

/// <summary>An error that the native library reports.</summary>
public class OnnxRuntimeException : Exception
{
    internal OnnxRuntimeException(ErrorCode code, string message)
        : base($"[ErrorCode:{code}] {message}")
    {
        Code = code;
        Cause = message;
    }

    /// <summary>The code that ONNX Runtime gives for such an error.</summary>
    public ErrorCode Code { get; }

    /// <summary>The message, without the code.</summary>
    internal string Cause { get; }

    /// <summary>The same error, for a call that ONNX Runtime reports under another code.</summary>
    internal OnnxRuntimeException As(ErrorCode code) => new(code, Cause);
}

/// <summary>Training met an infinity or a NaN, and changed nothing.</summary>
public sealed class NotFiniteException : OnnxRuntimeException
{
    internal NotFiniteException(string message)
        : base(ErrorCode.Fail, message)
    {
    }
}
