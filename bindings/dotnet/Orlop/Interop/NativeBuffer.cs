using System.Runtime.InteropServices;

namespace Orlop.Interop;

/// <summary>Bytes outside the managed heap, which may be more than an array holds.</summary>
internal sealed unsafe class NativeBuffer : NativeHandle
{
    private const int FirstCapacity = 1 << 16;
    private const int LargestRead = 1 << 20;

    private nuint _capacity;

    private NativeBuffer(nuint capacity) => Reserve(capacity);

    /// <summary>Valid while the buffer is open.</summary>
    public byte* Pointer => (byte*)handle;

    public nuint Size { get; private set; }

    public static NativeBuffer Copy(ReadOnlySpan<byte> bytes)
    {
        var buffer = new NativeBuffer((nuint)bytes.Length) { Size = (nuint)bytes.Length };
        bytes.CopyTo(new Span<byte>(buffer.Pointer, bytes.Length));
        return buffer;
    }

    /// <summary>Reads from the stream's position to its end, and leaves it open.</summary>
    public static NativeBuffer Read(Stream stream)
    {
        ArgumentNullException.ThrowIfNull(stream);
        // The spare byte lets the last read find the end without growing the buffer.
        long expected = stream.CanSeek ? stream.Length - stream.Position + 1 : FirstCapacity;
        var buffer = new NativeBuffer(checked((nuint)Math.Max(expected, 1)));
        try
        {
            buffer.Append(stream);
            return buffer;
        }
        catch
        {
            buffer.Dispose();
            throw;
        }
    }

    /// <summary>A context for <see cref="Loan.Release"/> that keeps the bytes till then.</summary>
    public nint Lend() => Loan.Begin(new SharedHandle(this));

    protected override void Release(nint pointer) => NativeMemory.Free((void*)pointer);

    private void Append(Stream stream)
    {
        int count;
        do
        {
            if (Size == _capacity)
            {
                Reserve(checked(_capacity * 2));
            }
            int room = (int)Math.Min(_capacity - Size, LargestRead);
            count = stream.Read(new Span<byte>(Pointer + Size, room));
            if (count < 0 || count > room)
            {
                throw new IOException($"the stream claims to have read {count} of {room} bytes");
            }
            Size += (nuint)count;
        }
        while (count > 0);
        Reserve(Size);
    }

    private void Reserve(nuint capacity)
    {
        SetHandle((nint)NativeMemory.Realloc(Pointer, capacity));
        _capacity = capacity;
    }
}
