using System.Runtime.InteropServices;

namespace Orlop.Interop;

internal static unsafe partial class Native
{
    [DllImport(Library)]
    public static extern nint orlop_batch_create(out BatchHandle batch);

    [DllImport(Library)]
    public static extern void orlop_batch_release(nint batch);

    [DllImport(Library)]
    public static extern nint orlop_batch_set_input(
        nint batch, Utf8String name, TensorHandle tensor);

    [DllImport(Library)]
    public static extern nint orlop_batch_set_labels(nint batch, nuint index, TensorHandle tensor);

    [DllImport(Library)]
    public static extern nint orlop_trainer_create(
        ModelHandle model,
        TrainerOptionsHandle options,
        SessionOptionsHandle sessionOptions,
        out TrainerHandle trainer);

    [DllImport(Library)]
    public static extern void orlop_trainer_release(nint trainer);

    [DllImport(Library)]
    public static extern nint orlop_model_check_training(
        ModelHandle model, TrainerOptionsHandle options, out nint report);

    [DllImport(Library)]
    public static extern nuint orlop_trainer_note_count(TrainerHandle trainer);

    [DllImport(Library)]
    public static extern nint orlop_trainer_note(TrainerHandle trainer, nuint index);

    [DllImport(Library)]
    public static extern nuint orlop_trainer_label_count(TrainerHandle trainer);

    [DllImport(Library)]
    public static extern nint orlop_trainer_label(TrainerHandle trainer, nuint index);

    [DllImport(Library)]
    public static extern nuint orlop_trainer_prediction_count(TrainerHandle trainer);

    [DllImport(Library)]
    public static extern nint orlop_trainer_prediction(TrainerHandle trainer, nuint index);

    [DllImport(Library)]
    public static extern nuint orlop_trainer_input_count(TrainerHandle trainer, TrainerGraph graph);

    [DllImport(Library)]
    public static extern nint orlop_trainer_input(
        TrainerHandle trainer, TrainerGraph graph, nuint index);

    [DllImport(Library)]
    public static extern nuint orlop_trainer_output_count(
        TrainerHandle trainer, TrainerGraph graph);

    [DllImport(Library)]
    public static extern nint orlop_trainer_output(
        TrainerHandle trainer, TrainerGraph graph, nuint index);

    [DllImport(Library)]
    public static extern int orlop_trainer_threads(TrainerHandle trainer);

    [DllImport(Library)]
    public static extern nint orlop_trainer_set_mode(TrainerHandle trainer, TrainingMode flags);

    [DllImport(Library)]
    public static extern TrainingMode orlop_trainer_mode(TrainerHandle trainer);

    [DllImport(Library)]
    public static extern nint orlop_trainer_allow_not_finite(TrainerHandle trainer, bool allow);

    [DllImport(Library)]
    public static extern nint orlop_trainer_set_seed(TrainerHandle trainer, long seed);

    [DllImport(Library)]
    public static extern nint orlop_trainer_step(
        TrainerHandle trainer, BatchHandle batch, out float loss, nint* predictions);

    [DllImport(Library)]
    public static extern nint orlop_trainer_accumulate(
        TrainerHandle trainer, BatchHandle batch, out float loss, nint* predictions);

    [DllImport(Library)]
    public static extern nint orlop_trainer_forward(
        TrainerHandle trainer, BatchHandle batch, out float loss, nint* predictions);

    [DllImport(Library)]
    public static extern nint orlop_trainer_backward(
        TrainerHandle trainer, nint* gradients, nuint count);

    [DllImport(Library)]
    public static extern nint orlop_trainer_update(TrainerHandle trainer);

    [DllImport(Library)]
    public static extern nint orlop_trainer_reset_gradients(TrainerHandle trainer);

    [DllImport(Library)]
    public static extern nint orlop_trainer_reset_gradients_lazily(TrainerHandle trainer);

    [DllImport(Library)]
    public static extern nint orlop_trainer_evaluate(
        TrainerHandle trainer, BatchHandle batch, out float loss, nint* predictions);

    [DllImport(Library)]
    public static extern nint orlop_trainer_run(
        TrainerHandle trainer, BatchHandle batch, nint* outputNames, nint* outputs, nuint count);

    [DllImport(Library)]
    public static extern long orlop_trainer_step_count(TrainerHandle trainer);

    [DllImport(Library)]
    public static extern double orlop_trainer_rate(TrainerHandle trainer);

    [DllImport(Library)]
    public static extern double orlop_trainer_base_rate(TrainerHandle trainer);

    [DllImport(Library)]
    public static extern nint orlop_trainer_set_rate(TrainerHandle trainer, double rate);

    [DllImport(Library)]
    public static extern nint orlop_trainer_plan_memory(
        TrainerHandle trainer, BatchHandle batch, ref MemoryPlan plan);

    [DllImport(Library)]
    public static extern nint orlop_trainer_memory_usage(
        TrainerHandle trainer, ref MemoryUsage usage);

    [DllImport(Library)]
    public static extern void orlop_trainer_trim(TrainerHandle trainer);
}
