using System.Runtime.InteropServices;

namespace Orlop.Interop;

internal static unsafe partial class Native
{
    [DllImport(Library)]
    public static extern nint orlop_ort_state_load(Utf8String path, out nint state);

    [DllImport(Library)]
    public static extern nint orlop_ort_state_load_buffer(void* bytes, nuint size, out nint state);

    [DllImport(Library)]
    public static extern nint orlop_ort_state_save(
        CheckpointState state, CheckpointContents flags, Utf8String path);

    [DllImport(Library)]
    public static extern nint orlop_ort_state_save_buffer(
        CheckpointState state, CheckpointContents flags, out nint bytes, out nuint size);

    [DllImport(Library)]
    public static extern void orlop_ort_state_release(nint state);

    [DllImport(Library)]
    public static extern bool orlop_ort_state_is_nominal(nint state);

    [DllImport(Library)]
    public static extern nint orlop_ort_state_read_parameter(
        CheckpointState state, Utf8String name, out TensorHandle tensor);

    [DllImport(Library)]
    public static extern nint orlop_ort_state_write_parameter(
        CheckpointState state, Utf8String name, TensorHandle tensor);

    [DllImport(Library)]
    public static extern nint orlop_ort_state_set_property(
        CheckpointState state, Utf8String name, TensorHandle value);

    [DllImport(Library)]
    public static extern nint orlop_ort_state_property(CheckpointState state, Utf8String name);

    [DllImport(Library)]
    public static extern nint orlop_trainer_create_from_artifacts(
        CheckpointState state,
        ModelHandle training,
        ModelHandle evaluation,
        ModelHandle optimizer,
        SessionOptionsHandle sessionOptions,
        out TrainerHandle trainer);

    [DllImport(Library)]
    public static extern nint orlop_trainer_set_linear_scheduler(
        TrainerHandle trainer, long warmupSteps, long totalSteps, float rate);

    [DllImport(Library)]
    public static extern nint orlop_trainer_step_scheduler(TrainerHandle trainer);
}
