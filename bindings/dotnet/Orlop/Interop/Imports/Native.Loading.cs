using System.Runtime.InteropServices;

namespace Orlop.Interop;

internal static unsafe partial class Native
{
    [DllImport(Library)]
    public static extern nint orlop_load_options_create(out LoadOptionsHandle options);

    [DllImport(Library)]
    public static extern void orlop_load_options_release(nint options);

    [DllImport(Library)]
    public static extern nint orlop_load_options_set_data_folder(
        LoadOptionsHandle options, Utf8String folder);

    [DllImport(Library)]
    public static extern nint orlop_load_options_borrow_data_file(
        LoadOptionsHandle options, Utf8String name, void* bytes, nuint size,
        delegate* unmanaged<nint, void> release, nint context);

    [DllImport(Library)]
    public static extern nint orlop_load_options_add_initializer(
        LoadOptionsHandle options, Utf8String name, TensorHandle tensor);

    [DllImport(Library)]
    public static extern nint orlop_load_options_fix_dimension(
        LoadOptionsHandle options, Utf8String name, long size);

    [DllImport(Library)]
    public static extern nint orlop_load_options_fix_denoted_dimension(
        LoadOptionsHandle options, Utf8String name, long size);

    [DllImport(Library)]
    public static extern nint orlop_load_options_add_plugin(
        LoadOptionsHandle options, PluginHandle plugin);

    [DllImport(Library)]
    public static extern nint orlop_plugin_load(Utf8String path, out PluginHandle plugin);

    [DllImport(Library)]
    public static extern void orlop_plugin_release(nint plugin);
}
