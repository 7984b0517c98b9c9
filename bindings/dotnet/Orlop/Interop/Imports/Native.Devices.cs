using System.Runtime.InteropServices;

namespace Orlop.Interop;

/// <summary>orlop_device_options.</summary>
[StructLayout(LayoutKind.Sequential)]
internal struct DeviceOptions
{
    public nuint Size;
    public nuint MemoryLimit;
    public int AllowsTf32;
}

internal static unsafe partial class Native
{
    [DllImport(Library)]
    public static extern nint orlop_device_count(Utf8String kind, out nuint count);

    [DllImport(Library)]
    public static extern nint orlop_device_open(
        Utf8String name, in DeviceOptions options, out DeviceHandle device);

    [DllImport(Library)]
    public static extern void orlop_device_release(nint device);

    [DllImport(Library)]
    public static extern nint orlop_session_options_set_device(
        SessionOptionsHandle options, DeviceHandle device);

    [DllImport(Library)]
    public static extern nint orlop_ort_api_base();
}
