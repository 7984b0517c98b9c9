using static Orlop.Interop.Native;

namespace Orlop.Interop;

internal enum TrainerGraph
{
    Training = 1,
    Evaluation = 2,
}

internal sealed class TrainerOptionsHandle : NativeHandle
{
    protected override void Release(nint pointer) => orlop_trainer_options_release(pointer);
}

internal sealed class BatchHandle : NativeHandle
{
    protected override void Release(nint pointer) => orlop_batch_release(pointer);
}

internal sealed class MetricsHandle : NativeHandle
{
    protected override void Release(nint pointer) => orlop_metrics_release(pointer);
}

internal sealed class TrainerHandle : NativeHandle
{
    /// <summary>The lock of the state that it shares with others, if it does.</summary>
    public object? Gate { get; set; }

    public string[] Texts(Func<TrainerHandle, nuint> count, Func<TrainerHandle, nuint, nint> get)
    {
        var texts = new string[count(this)];
        for (int i = 0; i < texts.Length; i++)
        {
            texts[i] = Text(get(this, (nuint)i));
        }
        GC.KeepAlive(this);
        return texts;
    }

    /// <summary>The names of a list of values.</summary>
    public string[] Names(Func<TrainerHandle, nuint> count, Func<TrainerHandle, nuint, nint> get) =>
        Texts(count, (trainer, i) => orlop_value_name(get(trainer, i)));

    public string[] InputNames(TrainerGraph graph) =>
        Names(t => orlop_trainer_input_count(t, graph), (t, i) => orlop_trainer_input(t, graph, i));

    public string[] OutputNames(TrainerGraph graph) =>
        Names(
            t => orlop_trainer_output_count(t, graph), (t, i) => orlop_trainer_output(t, graph, i));

    protected override void Release(nint pointer)
    {
        // A finalizer may get here while another thread trains the same state.
        lock (Gate ?? this)
        {
            orlop_trainer_release(pointer);
        }
    }
}
