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
