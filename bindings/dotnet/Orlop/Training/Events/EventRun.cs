using Orlop.Interop;
using static Orlop.OrtTrainingBooleanParameter;
using static Orlop.OrtTrainingLongParameter;
using static Orlop.OrtTrainingStringParameter;

namespace Orlop;

/// <summary>Drives a trainer's loop with the data events, and raises the other two.</summary>
internal sealed class EventRun : IDisposable
{
    private readonly TrainingParameters _parameters;
    private readonly EventData _data;
    private readonly EventLog _log;
    private readonly ProfileHandle? _profile;

    public EventRun(TrainingParameters parameters)
    {
        _parameters = parameters;
        _data = new EventData(parameters);
        try
        {
            if (parameters.GetTrainingParameter(ORT_TRAINING_USE_PROFILER))
            {
                Native.Check(Native.orlop_profile_create(out _profile));
            }
            Trainer = EventModel.Open(parameters, _profile);
            _log = new EventLog(parameters);
        }
        catch
        {
            Trainer?.Dispose();
            _profile?.Dispose();
            throw;
        }
    }

    public Trainer Trainer { get; }

    public long StepsLeft => Count(ORT_TRAINING_NUM_TRAIN_STEPS) - Trainer.StepCount;

    public void Train(CancellationToken cancellation)
    {
        bool ReadBatch(ReadOnlySpan<long> numbers, Batch batch)
        {
            _data.ReadTraining(numbers, StepsLeft, batch, cancellation);
            return true;
        }

        long samples = _parameters.TrainingSampleCount;
        var options = new FitOptions
        {
            Steps = Count(ORT_TRAINING_NUM_TRAIN_STEPS),
            BatchSize = (int)Count(ORT_TRAINING_TRAIN_BATCH_SIZE),
            Shuffle = samples > 0 && _parameters.GetTrainingParameter(ORT_TRAINING_SHUFFLE_DATA),
            AfterForward =
                _parameters.GetTrainingParameter(ORT_TRAINING_IS_PERFTEST) ? null : AfterStep,
        };

        // The loop's own evaluations end with one after the last step, which is EndTraining's here.
        if (Count(ORT_TRAINING_EVAL_PERIOD) > 0)
        {
            options.DisplayPeriod = Count(ORT_TRAINING_EVAL_PERIOD);
            options.Display = _ => EvaluateUnlessDone(cancellation);
        }
        TrainingData data = samples > 0
            ? TrainingData.FromCallback(ReadBatch, samples)
            : TrainingData.FromCallback(ReadBatch);
        Trainer.Fit(data, options, cancellation);
    }

    /// <summary>It saves first, so that a handler that fails loses nothing.</summary>
    public void End(CancellationToken cancellation)
    {
        if (_parameters.TrainedModelPath is string path)
        {
            Trainer.Export(path);
        }
        if (_profile is not null)
        {
            _log.Save(_profile);
        }
        if (_parameters.HasTestingData)
        {
            Evaluate(cancellation);
        }
    }

    public void Dispose()
    {
        Trainer.Dispose();
        _log.Dispose();
        _profile?.Dispose();
    }

    private static long SampleCount(Batch batch) => batch.Labels[0].Tensor.Shape.FirstOrDefault(1);

    private long Count(OrtTrainingLongParameter key) => _parameters.GetTrainingParameter(key);

    private void AfterStep(TrainingProgress done, Batch batch, IReadOnlyList<OrtValue> predictions)
    {
        _log.Write("train", done.Step, ("loss", done.Loss), ("lr", done.LearningRate));
        long step = done.Step - 1;
        long period = Count(ORT_TRAINING_DISPLAY_LOSS_STEPS);
        if (period > 0 && step % period == 0)
        {
            RaiseResults(batch, predictions[0], (float)done.Loss, isTesting: false);
            _parameters.Raise(
                new EvaluationFunctionArgs(SampleCount(batch), step, done.Loss, isTesting: false));
        }
    }

    private void EvaluateUnlessDone(CancellationToken cancellation)
    {
        if (StepsLeft > 0)
        {
            Evaluate(cancellation);
        }
    }

    private void Evaluate(CancellationToken cancellation)
    {
        long samples = 0;
        double lossSum = 0;
        foreach (Batch batch in _data.ReadTesting(cancellation))
        {
            float loss = Trainer.Evaluate(batch, out var predictions);
            using (predictions)
            {
                RaiseResults(batch, predictions[0], loss, isTesting: true);
            }
            samples += SampleCount(batch);
            lossSum += (double)loss * SampleCount(batch);
        }
        long step = Trainer.StepCount;
        double mean = lossSum / samples;
        _log.Write("validation", step, ("loss", mean));
        _parameters.Raise(new EvaluationFunctionArgs(samples, step, mean, isTesting: true));
    }

    private unsafe void RaiseResults(Batch batch, OrtValue predictions, float loss, bool isTesting)
    {
        string Name(OrtTrainingStringParameter key) => _parameters.GetTrainingParameter(key);
        TensorHandle scalar = TensorHandle.Create(TensorElementType.Float, [], &loss);
        using var values = new DisposableList<DisposableNamedOnnxValue>
        {
            new(Name(ORT_TRAINING_INPUT_LABELS), batch.Labels[0].Tensor.Retain()),
            new(Trainer.PredictionNames[0], predictions.Tensor.Retain()),
            new(Name(ORT_TRAINING_OUTPUT_LOSS), scalar),
        };
        _parameters.Raise(new ErrorFunctionArgs([.. values], isTesting));
    }
}
