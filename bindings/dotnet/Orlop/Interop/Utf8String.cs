using System.Runtime.InteropServices;

namespace Orlop.Interop;

/// <summary>
/// A `const char *` argument. A plain string would be cut short at a zero character, and so name
/// another file or value. A struct of one pointer is passed as that pointer is.
/// </summary>
[StructLayout(LayoutKind.Sequential)]
internal readonly struct Utf8String
{
    [MarshalAs(UnmanagedType.LPUTF8Str)]
    private readonly string? _text;

    private Utf8String(string? text) => _text = text;

    public static implicit operator Utf8String(string? text) =>
        text is not null && text.Contains('\0')
            ? throw Errors.InvalidArgument("a name or a path has a zero character in it")
            : new(text);
}
