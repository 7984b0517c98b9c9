using System.Runtime.InteropServices;

namespace Orlop.Interop;

/// <summary>orlop_answer</summary>
internal enum Answer
{
    Continue,
    Stop,
    EndOfData,
}

/// <summary>orlop_progress</summary>
[StructLayout(LayoutKind.Sequential)]
internal struct NativeProgress
{
    public long Step, Epoch, Offset, Samples;
    public double Loss, Rate;
    public int IsEvaluation;

    public readonly TrainingProgress ToManaged() => new()
    {
        Step = Step,
        Epoch = Epoch,
        Offset = Offset,
        Samples = Samples,
        Loss = Loss,
        LearningRate = Rate,
        IsEvaluation = IsEvaluation != 0,
    };
}

/// <summary>orlop_fit</summary>
[StructLayout(LayoutKind.Sequential)]
internal unsafe struct NativeFit
{
    public nuint Size;
    public ulong Steps, Epochs;
    public ulong TrainingSamples, EvaluationSamples;
    public nuint BatchSize, EvaluationBatchSize;
    public int Shuffle, DropLast;
    public ulong EvaluationPeriod, DisplayPeriod;

    public delegate* unmanaged<nint, long*, nuint, nint, Answer> NextTrainingBatch;
    public nint NextTrainingBatchUser;
    public delegate* unmanaged<nint, long*, nuint, nint, Answer> NextEvaluationBatch;
    public nint NextEvaluationBatchUser;
    public delegate* unmanaged<nint, NativeProgress*, nint, nint*, Answer> AfterForward;
    public nint AfterForwardUser;
    public delegate* unmanaged<nint, NativeProgress*, Answer> Display;
    public nint DisplayUser;
    public delegate* unmanaged<nint, NativeProgress*, Answer> AfterEvaluation;
    public nint AfterEvaluationUser;
    public delegate* unmanaged<nint, NativeProgress*, Answer> AfterEpoch;
    public nint AfterEpochUser;
}

internal static unsafe partial class Native
{
    [DllImport(Library)]
    public static extern nint orlop_session_options_set_interrupt(
        SessionOptionsHandle options, delegate* unmanaged<nint, int> ask, nint user);

    [DllImport(Library)]
    public static extern nint orlop_trainer_fit(TrainerHandle trainer, NativeFit* fit);

    [DllImport(Library)]
    public static extern void orlop_trainer_position(
        TrainerHandle trainer, out long epoch, out long offset);

    [DllImport(Library)]
    public static extern nint orlop_trainer_set_position(
        TrainerHandle trainer, long epoch, long offset);
}
