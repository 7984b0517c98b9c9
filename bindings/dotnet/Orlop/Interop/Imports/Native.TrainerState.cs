using System.Runtime.InteropServices;

namespace Orlop.Interop;

internal static unsafe partial class Native
{
    [DllImport(Library)]
    public static extern nuint orlop_trainer_parameter_count(TrainerHandle trainer);

    [DllImport(Library)]
    public static extern nint orlop_trainer_parameter(TrainerHandle trainer, nuint index);

    [DllImport(Library)]
    public static extern nuint orlop_trainer_statistic_count(TrainerHandle trainer);

    [DllImport(Library)]
    public static extern nint orlop_trainer_statistic(TrainerHandle trainer, nuint index);

    [DllImport(Library)]
    public static extern nint orlop_trainer_read_parameter(
        TrainerHandle trainer, Utf8String name, out TensorHandle tensor);

    [DllImport(Library)]
    public static extern nint orlop_trainer_read_gradient(
        TrainerHandle trainer, Utf8String name, out TensorHandle tensor);

    [DllImport(Library)]
    public static extern nint orlop_trainer_write_parameter(
        TrainerHandle trainer, Utf8String name, TensorHandle tensor);

    [DllImport(Library)]
    public static extern nint orlop_trainer_write_gradient(
        TrainerHandle trainer, Utf8String name, TensorHandle tensor);

    [DllImport(Library)]
    public static extern nint orlop_trainer_reinitialize(
        TrainerHandle trainer, Utf8String pattern, long seed);

    [DllImport(Library)]
    public static extern nuint orlop_trainer_flat_count(TrainerHandle trainer, FlatKind which);

    [DllImport(Library)]
    public static extern nint orlop_trainer_read_flat(
        TrainerHandle trainer, FlatKind which, void* elements, nuint count);

    [DllImport(Library)]
    public static extern nint orlop_trainer_write_flat(
        TrainerHandle trainer, FlatKind which, void* elements, nuint count);

    [DllImport(Library)]
    public static extern nint orlop_trainer_adapter(
        TrainerHandle trainer, out AdapterHandle adapter);

    [DllImport(Library)]
    public static extern nint orlop_trainer_export(
        TrainerHandle trainer, nint* outputNames, nuint count, out ModelHandle model);

    [DllImport(Library)]
    public static extern nint orlop_trainer_export_file(
        TrainerHandle trainer, nint* outputNames, nuint count, SaveOptionsHandle options,
        Utf8String path);

    [DllImport(Library)]
    public static extern nint orlop_trainer_export_stream(
        TrainerHandle trainer,
        nint* outputNames,
        nuint count,
        SaveOptionsHandle options,
        delegate* unmanaged<nint, nint, byte*, nuint, int> write,
        nint user);

    [DllImport(Library)]
    public static extern nint orlop_trainer_save(
        TrainerHandle trainer, CheckpointContents flags, Utf8String path);

    [DllImport(Library)]
    public static extern nint orlop_trainer_save_buffer(
        TrainerHandle trainer, CheckpointContents flags, out nint bytes, out nuint size);

    [DllImport(Library)]
    public static extern nint orlop_trainer_load(
        TrainerHandle trainer, CheckpointContents flags, Utf8String path);

    [DllImport(Library)]
    public static extern nint orlop_trainer_load_buffer(
        TrainerHandle trainer, CheckpointContents flags, void* bytes, nuint size);

    [DllImport(Library)]
    public static extern nint orlop_trainer_set_property(
        TrainerHandle trainer, Utf8String name, TensorHandle value);

    [DllImport(Library)]
    public static extern nint orlop_trainer_property(TrainerHandle trainer, Utf8String name);

    [DllImport(Library)]
    public static extern nuint orlop_trainer_property_count(TrainerHandle trainer);

    [DllImport(Library)]
    public static extern nint orlop_trainer_property_name(TrainerHandle trainer, nuint index);
}
