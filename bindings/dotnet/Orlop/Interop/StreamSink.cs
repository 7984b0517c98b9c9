using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;

namespace Orlop.Interop;

/// <summary>An orlop_write_fn that writes to a stream.</summary>
internal sealed unsafe class StreamSink
{
    private const int LargestWrite = 1 << 20;

    private readonly Stream _stream;
    private readonly Stream _dataFile;
    private ExceptionDispatchInfo? _failure;

    private StreamSink(Stream stream, Stream dataFile) =>
        (_stream, _dataFile) = (stream, dataFile);

    public static delegate* unmanaged<nint, nint, byte*, nuint, int> Callback => &OnWrite;

    /// <summary>
    /// Calls <paramref name="save"/> with the user pointer for <see cref="Callback"/>, and checks
    /// the status that it returns. What the stream throws is thrown again.
    /// </summary>
    public static void Write(Stream stream, Func<nint, nint> save, Stream? dataFile = null)
    {
        ArgumentNullException.ThrowIfNull(stream);
        var sink = new StreamSink(stream, dataFile ?? stream);
        GCHandle root = GCHandle.Alloc(sink);
        try
        {
            nint status = save(GCHandle.ToIntPtr(root));
            if (sink._failure != null)
            {
                Native.orlop_status_free(status);
                sink._failure.Throw();
            }
            Native.Check(status);
        }
        finally
        {
            root.Free();
        }
    }

    /// <summary>Writes bytes that the library returned as owned.</summary>
    public static void WriteAndFree(Stream stream, nint bytes, nuint size)
    {
        try
        {
            WriteAll(stream, (byte*)bytes, size);
        }
        finally
        {
            Native.orlop_free(bytes);
        }
    }

    private static void WriteAll(Stream stream, byte* bytes, nuint size)
    {
        for (nuint done = 0; done < size; done += LargestWrite)
        {
            int count = (int)Math.Min(size - done, LargestWrite);
            stream.Write(new ReadOnlySpan<byte>(bytes + done, count));
        }
    }

    [UnmanagedCallersOnly]
    private static int OnWrite(nint user, nint file, byte* bytes, nuint size)
    {
        var sink = (StreamSink)GCHandle.FromIntPtr(user).Target!;
        try
        {
            WriteAll(file == 0 ? sink._stream : sink._dataFile, bytes, size);
            return 0;
        }
        catch (Exception error)
        {
            sink._failure = ExceptionDispatchInfo.Capture(error);
            return 1;
        }
    }
}
