using System.Runtime.InteropServices;

namespace Orlop.Interop;

internal static unsafe partial class Native
{
    [DllImport(Library)]
    public static extern nint orlop_model_load_with(
        Utf8String path, LoadOptionsHandle options, out ModelHandle model);

    [DllImport(Library)]
    public static extern nint orlop_model_load_buffer_with(
        void* bytes, nuint size, LoadOptionsHandle options, out ModelHandle model);

    [DllImport(Library)]
    public static extern nint orlop_model_borrow_buffer_with(
        void* bytes, nuint size, delegate* unmanaged<nint, void> release, nint context,
        LoadOptionsHandle options, out ModelHandle model);

    [DllImport(Library)]
    public static extern void orlop_model_release(nint model);

    [DllImport(Library)]
    public static extern nuint orlop_model_input_count(ModelHandle model);

    [DllImport(Library)]
    public static extern nint orlop_model_input(ModelHandle model, nuint index);

    [DllImport(Library)]
    public static extern nuint orlop_model_overridable_count(ModelHandle model);

    [DllImport(Library)]
    public static extern nint orlop_model_overridable(ModelHandle model, nuint index);

    [DllImport(Library)]
    public static extern nuint orlop_model_output_count(ModelHandle model);

    [DllImport(Library)]
    public static extern nint orlop_model_output(ModelHandle model, nuint index);

    [DllImport(Library)]
    public static extern nuint orlop_model_metadata_count(ModelHandle model);

    [DllImport(Library)]
    public static extern nint orlop_model_metadata(ModelHandle model, nuint index, out nint value);

    [DllImport(Library)]
    public static extern nint orlop_model_producer(ModelHandle model);

    [DllImport(Library)]
    public static extern nint orlop_model_domain(ModelHandle model);

    [DllImport(Library)]
    public static extern long orlop_model_version(ModelHandle model);

    [DllImport(Library)]
    public static extern nint orlop_model_description(ModelHandle model);

    [DllImport(Library)]
    public static extern nint orlop_model_graph_name(ModelHandle model);

    [DllImport(Library)]
    public static extern nint orlop_model_graph_description(ModelHandle model);

    [DllImport(Library)]
    public static extern nint orlop_model_list_values(
        ModelHandle model, Utf8String pattern, out ValueListHandle list);

    [DllImport(Library)]
    public static extern nint orlop_value_name(nint value);

    [DllImport(Library)]
    public static extern TensorElementType orlop_value_dtype(nint value);

    [DllImport(Library)]
    public static extern int orlop_value_is_optional(nint value);

    [DllImport(Library)]
    public static extern int orlop_value_rank(nint value);

    [DllImport(Library)]
    public static extern long orlop_value_dim(nint value, nuint axis);

    [DllImport(Library)]
    public static extern nint orlop_value_dim_name(nint value, nuint axis);

    [DllImport(Library)]
    public static extern nint orlop_value_contents(nint value, out ValueListHandle list);

    [DllImport(Library)]
    public static extern nuint orlop_value_list_count(ValueListHandle list);

    [DllImport(Library)]
    public static extern nint orlop_value_list_get(ValueListHandle list, nuint index);

    [DllImport(Library)]
    public static extern void orlop_value_list_release(nint list);
}
