using System.Runtime.InteropServices;

namespace Orlop.Interop;

internal static unsafe partial class Native
{
    [DllImport(Library)]
    public static extern nint orlop_adapter_options_create(out AdapterOptionsHandle options);

    [DllImport(Library)]
    public static extern void orlop_adapter_options_release(nint options);

    [DllImport(Library)]
    public static extern nint orlop_adapter_options_set_config(
        AdapterOptionsHandle options, byte* json, nuint size);

    [DllImport(Library)]
    public static extern nint orlop_adapter_options_set_alpha(
        AdapterOptionsHandle options, double alpha);

    [DllImport(Library)]
    public static extern nint orlop_adapter_options_set_part(
        AdapterOptionsHandle options, [MarshalAs(Utf8)] string prefix);

    [DllImport(Library)]
    public static extern nint orlop_adapter_options_map(
        AdapterOptionsHandle options, [MarshalAs(Utf8)] string module,
        [MarshalAs(Utf8)] string target);

    [DllImport(Library)]
    public static extern nint orlop_adapter_load(
        [MarshalAs(Utf8)] string path, AdapterOptionsHandle options, out AdapterHandle adapter);

    [DllImport(Library)]
    public static extern nint orlop_adapter_load_buffer(
        void* bytes, nuint size, AdapterOptionsHandle options, out AdapterHandle adapter);

    [DllImport(Library)]
    public static extern nint orlop_adapter_save(
        AdapterHandle adapter, [MarshalAs(Utf8)] string folder);

    [DllImport(Library)]
    public static extern nint orlop_adapter_save_buffer(
        AdapterHandle adapter, out nint weights, out nuint size, out nint config);

    [DllImport(Library)]
    public static extern void orlop_adapter_release(nint adapter);
}
