using System.Runtime.InteropServices;

namespace Orlop.Interop;

/// <summary>
/// The functions of orlop.h, under their own names. Each Native.*.cs has those of one subject.
/// </summary>
internal static unsafe partial class Native
{
    // To Windows, "orlop.dll" would be this very assembly.
    private const string Library = "liborlop";

    private const int OutOfMemory = 5;
    private const int NotFinite = 7;
    private const int Cancelled = 8;

    /// <summary>Throws the error, if the status is one, and frees it.</summary>
    public static void Check(nint status, CancellationToken cancellation = default)
    {
        if (status == 0)
        {
            return;
        }
        int code = orlop_status_code(status);
        var ortCode = (ErrorCode)orlop_status_ort_code(status);
        string message = Text(orlop_status_message(status));
        orlop_status_free(status);
        if (code == Cancelled)
        {
            cancellation.ThrowIfCancellationRequested();
        }
        throw code switch
        {
            OutOfMemory => new InsufficientMemoryException(message),
            NotFinite => new NotFiniteException(message),
            _ => new OnnxRuntimeException(ortCode, message),
        };
    }

    /// <summary>The same for a call whose errors ONNX Runtime reports under one code.</summary>
    public static void Check(nint status, ErrorCode code)
    {
        try
        {
            Check(status);
        }
        catch (OnnxRuntimeException error) when (error.Code != code)
        {
            throw error.As(code);
        }
    }

    /// <summary>A copy of a borrowed string; empty for NULL.</summary>
    public static string Text(nint utf8) => Marshal.PtrToStringUTF8(utf8) ?? "";

    /// <summary>A copy of an owned string, which is freed.</summary>
    public static string TakeText(nint utf8)
    {
        try
        {
            return Text(utf8);
        }
        finally
        {
            orlop_free(utf8);
        }
    }

    /// <summary>A copy of owned bytes, which are freed.</summary>
    public static byte[] TakeBytes(nint bytes, nuint size)
    {
        try
        {
            return size <= (nuint)Array.MaxLength
                ? new ReadOnlySpan<byte>((void*)bytes, (int)size).ToArray()
                : throw Errors.InvalidArgument(
                    $"{size} bytes are more than an array holds; write to a stream or a file");
        }
        finally
        {
            orlop_free(bytes);
        }
    }

    [DllImport(Library)]
    public static extern nint orlop_version();

    [DllImport(Library)]
    public static extern void orlop_free(nint bytes);

    [DllImport(Library)]
    public static extern void orlop_status_free(nint status);

    [DllImport(Library)]
    private static extern int orlop_status_code(nint status);

    [DllImport(Library)]
    private static extern int orlop_status_ort_code(nint status);

    [DllImport(Library)]
    private static extern nint orlop_status_message(nint status);
}
