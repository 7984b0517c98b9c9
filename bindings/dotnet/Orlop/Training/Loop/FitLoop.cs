using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;
using Orlop.Interop;

namespace Orlop;

/// <summary>
/// One call of the library's loop. Its callbacks keep an exception, stop the loop, and have
/// <see cref="Run"/> throw it once the native frames are gone.
/// </summary>
internal sealed unsafe class FitLoop(
    TrainingData data, FitOptions options, int predictionCount, CancellationToken cancellation)
    : IDisposable
{
    private readonly IBatchReader _training = data.Open();
    private readonly IBatchReader? _validation = options.Validation?.Open();
    private readonly Batch _batch = new();
    private readonly List<TrainingProgress> _history = [];
    private ExceptionDispatchInfo? _failure;
    private volatile bool _stops;

    private Answer Verdict => _stops || _failure is not null ? Answer.Stop : Answer.Continue;

    private FitOptions Options => options;

    public void Stop() => _stops = true;

    public IReadOnlyList<TrainingProgress> Run(TrainerHandle trainer, long epoch)
    {
        GCHandle self = GCHandle.Alloc(this);
        try
        {
            NativeFit fit = Describe(GCHandle.ToIntPtr(self), epoch);
            Native.Check(Native.orlop_trainer_fit(trainer, &fit), cancellation);
        }
        finally
        {
            self.Free();
        }
        _failure?.Throw();
        return _history;
    }

    public void Dispose()
    {
        _batch.Dispose();
        _training.Dispose();
        _validation?.Dispose();
    }

    /// <summary>The library takes 0 for a count that is not given.</summary>
    private static ulong Count(long? value, string name) =>
        value < 1
            ? throw new ArgumentOutOfRangeException(name, value, "it must be at least 1")
            : (ulong)(value ?? 0);

    private NativeFit Describe(nint self, long epoch) => new()
    {
        Size = (nuint)sizeof(NativeFit),
        Steps = Count(options.Steps, nameof(options.Steps)),
        Epochs = options is { Epochs: null, Steps: null }
            ? (ulong)epoch + 1
            : Count(options.Epochs, nameof(options.Epochs)),
        TrainingSamples = (ulong)data.SampleCount,
        EvaluationSamples = (ulong)(options.Validation?.SampleCount ?? 0),
        BatchSize = (nuint)Count(options.BatchSize, nameof(options.BatchSize)),
        EvaluationBatchSize =
            (nuint)Count(options.ValidationBatchSize, nameof(options.ValidationBatchSize)),
        Shuffle = (options.Shuffle ?? data.SampleCount > 0) ? 1 : 0,
        DropLast = options.DropLast ? 1 : 0,
        EvaluationPeriod = Count(options.EvaluationPeriod, nameof(options.EvaluationPeriod)),
        DisplayPeriod = Count(options.DisplayPeriod, nameof(options.DisplayPeriod)),
        NextTrainingBatch = &NextTrainingBatch,
        NextTrainingBatchUser = self,
        NextEvaluationBatch = _validation is null ? null : &NextEvaluationBatch,
        NextEvaluationBatchUser = self,
        AfterForward = options.AfterForward is null ? null : &AfterForward,
        AfterForwardUser = self,
        Display = options.Display is null ? null : &Display,
        DisplayUser = self,
        AfterEvaluation = &AfterEvaluation,
        AfterEvaluationUser = self,
        AfterEpoch = &AfterEpoch,
        AfterEpochUser = self,
    };

    private static FitLoop Of(nint user) => (FitLoop)GCHandle.FromIntPtr(user).Target!;

    [UnmanagedCallersOnly]
    private static Answer NextTrainingBatch(nint user, long* samples, nuint count, nint batch) =>
        Of(user).Fetch(Of(user)._training, new(samples, (int)count), batch);

    [UnmanagedCallersOnly]
    private static Answer NextEvaluationBatch(nint user, long* samples, nuint count, nint batch) =>
        Of(user).Fetch(Of(user)._validation!, new(samples, (int)count), batch);

    [UnmanagedCallersOnly]
    private static Answer AfterForward(
        nint user, NativeProgress* progress, nint batch, nint* predictions) =>
        Of(user).ReportBatch(progress, predictions);

    [UnmanagedCallersOnly]
    private static Answer Display(nint user, NativeProgress* progress) =>
        Of(user).Report(Of(user).Options.Display, progress, records: false);

    [UnmanagedCallersOnly]
    private static Answer AfterEvaluation(nint user, NativeProgress* progress) =>
        Of(user).Report(Of(user).Options.AfterEvaluation, progress, records: true);

    [UnmanagedCallersOnly]
    private static Answer AfterEpoch(nint user, NativeProgress* progress) =>
        Of(user).Report(Of(user).Options.AfterEpoch, progress, records: true);

    private Answer Fetch(IBatchReader reader, ReadOnlySpan<long> samples, nint target)
    {
        try
        {
            cancellation.ThrowIfCancellationRequested();
            _batch.Clear();
            if (_stops || !reader.Read(samples, _batch))
            {
                return _stops ? Answer.Stop : Answer.EndOfData;
            }
            _batch.CopyTo(target);
        }
        catch (Exception error)
        {
            _failure = ExceptionDispatchInfo.Capture(error);
        }
        return Verdict;
    }

    private Answer ReportBatch(NativeProgress* progress, nint* predictions)
    {
        try
        {
            using var values = new DisposableList<OrtValue>();
            for (int i = 0; i < predictionCount; i++)
            {
                values.Add(OrtValue.Adopt(Native.orlop_tensor_retain(predictions[i])));
            }
            options.AfterForward?.Invoke(progress->ToManaged(), _batch, values);
        }
        catch (Exception error)
        {
            _failure = ExceptionDispatchInfo.Capture(error);
        }
        return Verdict;
    }

    private Answer Report(Action<TrainingProgress>? callback, NativeProgress* native, bool records)
    {
        try
        {
            TrainingProgress progress = native->ToManaged();
            if (records)
            {
                _history.Add(progress);
            }
            callback?.Invoke(progress);
        }
        catch (Exception error)
        {
            _failure = ExceptionDispatchInfo.Capture(error);
        }
        return Verdict;
    }
}
