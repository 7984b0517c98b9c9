namespace Orlop;

/// <summary>The errors that the binding itself finds.</summary>
internal static class Errors
{
    public static OnnxRuntimeException InvalidArgument(string message) =>
        new(ErrorCode.InvalidArgument, message);

    public static OnnxRuntimeException NotImplemented(string message) =>
        new(ErrorCode.NotImplemented, message);

    public static OnnxRuntimeException Fail(string message) => new(ErrorCode.Fail, message);
}
