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
        AdapterOptionsHandle options, Utf8String prefix);

    [DllImport(Library)]
    public static extern nint orlop_adapter_options_map(
        AdapterOptionsHandle options, Utf8String module, Utf8String target);

    [DllImport(Library)]
    public static extern nint orlop_adapter_load(
        Utf8String path, AdapterOptionsHandle options, out AdapterHandle adapter);

    [DllImport(Library)]
    public static extern nint orlop_adapter_load_buffer(
        void* bytes, nuint size, AdapterOptionsHandle options, out AdapterHandle adapter);

    [DllImport(Library)]
    public static extern nint orlop_adapter_save(AdapterHandle adapter, Utf8String folder);

    [DllImport(Library)]
    public static extern nint orlop_adapter_save_buffer(
        AdapterHandle adapter, out nint weights, out nuint size, out nint config);

    [DllImport(Library)]
    public static extern void orlop_adapter_release(nint adapter);
}
