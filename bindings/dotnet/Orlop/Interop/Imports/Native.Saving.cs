using System.Runtime.InteropServices;

namespace Orlop.Interop;

internal static unsafe partial class Native
{
    [DllImport(Library)]
    public static extern nint orlop_save_options_create(out SaveOptionsHandle options);

    [DllImport(Library)]
    public static extern void orlop_save_options_release(nint options);

    [DllImport(Library)]
    public static extern nint orlop_save_options_set_external_above(
        SaveOptionsHandle options, ulong size);

    [DllImport(Library)]
    public static extern nint orlop_save_options_set_smallest_external(
        SaveOptionsHandle options, ulong size);

    [DllImport(Library)]
    public static extern nint orlop_save_options_set_data_file(
        SaveOptionsHandle options, Utf8String name);

    [DllImport(Library)]
    public static extern nint orlop_model_save_with(
        ModelHandle model, SaveOptionsHandle options, Utf8String path);

    [DllImport(Library)]
    public static extern nint orlop_model_save_buffer(
        ModelHandle model, out nint bytes, out nuint size);
}
