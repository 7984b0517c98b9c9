using System.Runtime.InteropServices;

namespace Orlop.Interop;

internal static unsafe partial class Native
{
    [DllImport(Library)]
    public static extern nint orlop_trainer_options_create(out TrainerOptionsHandle options);

    [DllImport(Library)]
    public static extern void orlop_trainer_options_release(nint options);

    [DllImport(Library)]
    public static extern nint orlop_trainer_options_add_loss(
        TrainerOptionsHandle options, Utf8String kind, Utf8String output, out nint term);

    [DllImport(Library)]
    public static extern nint orlop_trainer_options_add_loss_graph(
        TrainerOptionsHandle options, ModelHandle graph, Utf8String output, out nint term);

    [DllImport(Library)]
    public static extern nint orlop_loss_set(nint term, Utf8String name, double value);

    [DllImport(Library)]
    public static extern nint orlop_loss_set_class_weights(nint term, float[] weights, nuint count);

    [DllImport(Library)]
    public static extern nint orlop_trainer_options_set_optimizer(
        TrainerOptionsHandle options, Utf8String name);

    [DllImport(Library)]
    public static extern nint orlop_trainer_options_set_schedule(
        TrainerOptionsHandle options, Utf8String name);

    [DllImport(Library)]
    public static extern nint orlop_trainer_options_set_hyperparameter(
        TrainerOptionsHandle options, Utf8String name, double value);

    [DllImport(Library)]
    public static extern nint orlop_trainer_options_set_group(
        TrainerOptionsHandle options, Utf8String pattern, Utf8String name, double value);

    [DllImport(Library)]
    public static extern nint orlop_trainer_options_add_trainable(
        TrainerOptionsHandle options, Utf8String pattern);

    [DllImport(Library)]
    public static extern nint orlop_trainer_options_add_frozen(
        TrainerOptionsHandle options, Utf8String pattern);

    [DllImport(Library)]
    public static extern nint orlop_trainer_options_stop_gradient(
        TrainerOptionsHandle options, Utf8String pattern);

    [DllImport(Library)]
    public static extern nint orlop_trainer_options_tie(
        TrainerOptionsHandle options, Utf8String pattern, Utf8String to);

    [DllImport(Library)]
    public static extern nint orlop_trainer_options_untie(
        TrainerOptionsHandle options, Utf8String pattern);

    [DllImport(Library)]
    public static extern nint orlop_trainer_options_set_seed(
        TrainerOptionsHandle options, long seed);

    [DllImport(Library)]
    public static extern nint orlop_trainer_options_set_recompute(
        TrainerOptionsHandle options, bool recompute);

    [DllImport(Library)]
    public static extern nint orlop_trainer_options_add_lora(
        TrainerOptionsHandle options, Utf8String targets, nuint rank, double alpha);

    [DllImport(Library)]
    public static extern nint orlop_trainer_options_set_adapter(
        TrainerOptionsHandle options, AdapterHandle adapter);

    [DllImport(Library)]
    public static extern nint orlop_trainer_options_set_lora_dropout(
        TrainerOptionsHandle options, double ratio);
}
