using System.Runtime.InteropServices;

namespace Orlop.Interop;

/// <summary>Strings as a `const char *const *`, until this is disposed of.</summary>
internal sealed unsafe class Utf8Array : IDisposable
{
    public Utf8Array(IEnumerable<string> strings)
    {
        ArgumentNullException.ThrowIfNull(strings);
        string[] all = strings.ToArray();
        if (all.Any(text => text is null || text.Contains('\0')))
        {
            throw Errors.InvalidArgument("a name is null, or has a zero character in it");
        }
        Pointer = (nint*)NativeMemory.AllocZeroed((nuint)all.Length, (nuint)sizeof(nint));
        foreach (string text in all)
        {
            Pointer[Count] = Marshal.StringToCoTaskMemUTF8(text);
            Count++;
        }
    }

    public nint* Pointer { get; private set; }

    public nuint Count { get; private set; }

    public void Dispose()
    {
        for (nuint i = 0; i < Count; i++)
        {
            Marshal.FreeCoTaskMem(Pointer[i]);
        }
        NativeMemory.Free(Pointer);
        Pointer = null;
        Count = 0;
    }
}
