using static Orlop.OrtTrainingBooleanParameter;
using static Orlop.OrtTrainingLongParameter;
using static Orlop.OrtTrainingNumericParameter;
using static Orlop.OrtTrainingStringParameter;
using static Orlop.Tests.Events.EventJob;

namespace Orlop.Tests.Events;

internal static class EventErrorTests
{
    [Test]
    private static void AnExceptionInAnyHandlerIsRethrownAndTrainingCanGoOn()
    {
        Action<EventJob, Action>[] attachments =
        [
            (job, fail) => job.GiveTraining = (_ => fail()) + job.GiveTraining,
            (job, fail) => job.Parameters.OnGetTestingDataBatch += (_, _) => fail(),
            (job, fail) => job.Parameters.OnErrorFunction += (_, _) => fail(),
            (job, fail) => job.Parameters.OnEvaluationFunction += (_, _) => fail(),
        ];
        foreach (Action<EventJob, Action> attach in attachments)
        {
            using var job = new EventJob();
            job.Parameters.SetTrainingParameter(ORT_TRAINING_EVAL_PERIOD, 3);
            Exception? pending = new FormatException(), thrown = pending;
            attach(job, () =>
            {
                if (job.Session.Trainer.StepCount == 3 && pending is not null)
                {
                    pending = null;
                    throw thrown;
                }
            });
            job.Initialize();
            Assert.Equal(thrown, Assert.Throws<FormatException>(() => job.Session.RunTraining()));
            Assert.Equal(3, job.Session.Trainer.StepCount);
            job.Session.RunTraining();
            job.AssertIsTrainedAsTheOracle();
        }
    }

    [Test]
    private static void ACancelledRunCanGoOn()
    {
        using var job = new EventJob();
        using var source = new CancellationTokenSource();
        job.Parameters.OnEvaluationFunction += (_, _) => source.Cancel();
        job.Initialize();
        Assert.Throws<OperationCanceledException>(() => job.Session.RunTraining(source.Token));
        Assert.Equal(1, job.Session.Trainer.StepCount);
        job.Session.RunTraining();
        Assert.Throws<OperationCanceledException>(() => job.Session.EndTraining(source.Token));
        job.Session.EndTraining();
        job.AssertIsTrainedAsTheOracle();
    }

    [Test]
    private static void AModelThatCannotBeSavedIsNotLost()
    {
        using var job = new EventJob();
        job.Parameters.TrainedModelPath = "absent/out.onnx";
        Assert.Throws<OnnxRuntimeException>(() => job.Train(), "absent/out.onnx");
        job.Parameters.TrainedModelPath = "out.onnx";
        job.Session.EndTraining();
        Assert.Near(Oracle["trained scores"], Scores(File.ReadAllBytes("out.onnx")));
    }

    [Test]
    private static void CallsOutOfOrderSayWhatIsMissing()
    {
        using var job = new EventJob();
        TrainingSession session = job.Session;
        Refused(() => session.RunTraining(), "Initialize first");
        Refused(() => session.EndTraining(), "Initialize first");
        Refused(() => _ = session.Trainer, "Initialize first");
        Refused(() => session.Initialize(OrtEnv.Instance()), "SetupTrainingParameters first");
        job.Parameters.SetupTrainingParameters();
        Refused(() => session.Initialize(OrtEnv.Instance()), "SetupTrainingData first");
        job.Initialize();
        Refused(() => session.Initialize(OrtEnv.Instance()), "already");
        Refused(() => job.Parameters.Seed = 1, "after Initialize");
        Refused(() => session.EndTraining(), "RunTraining first");
        job.Parameters.OnErrorFunction += (_, _) => Refused(() => session.RunTraining(), "already");
        session.RunTraining();
        Refused(() => session.RunTraining(), "All steps");
        session.EndTraining();
        Refused(() => session.EndTraining(), "has been called");
        session.Dispose();
        Assert.Throws<ObjectDisposedException>(() => session.RunTraining());
    }

    [Test]
    private static void DisposingOfTheSessionEndsItsRun()
    {
        foreach (bool isFromHandler in new[] { true, false })
        {
            using var job = new EventJob();
            job.Parameters.SetTrainingParameter(ORT_TRAINING_NUM_TRAIN_STEPS, long.MaxValue);
            Task? disposing = null;
            job.Parameters.OnErrorFunction += isFromHandler
                ? (_, _) => job.Dispose()
                : (_, _) => disposing ??= Task.Run(job.Dispose);
            Assert.Throws<ObjectDisposedException>(() => job.Train());
            disposing?.Wait();
        }
    }

    [Test]
    private static void SettingsAreChecked()
    {
        using var session = new TrainingSession();
        TrainingParameters p = session.Parameters;
        OutOfRange(() => p.SetTrainingParameter(ORT_TRAINING_TRAIN_BATCH_SIZE, 0));
        OutOfRange(() => p.SetTrainingParameter(ORT_TRAINING_EVAL_PERIOD, -1));
        OutOfRange(() => p.SetTrainingParameter(ORT_TRAINING_LEARNING_RATE, double.NaN));
        OutOfRange(() => p.GetTrainingParameter((OrtTrainingLongParameter)5));
        OutOfRange(() => p.SetTrainingOptimizer((OrtTrainingOptimizer)1));
        Assert.Equal(100, p.GetTrainingParameter(ORT_TRAINING_TRAIN_BATCH_SIZE));
        Assert.Equal(0.01, p.GetTrainingParameter(ORT_TRAINING_LEARNING_RATE));

        Refused(p.SetupTrainingParameters, "MODEL_PATH");
        p.SetTrainingParameter(ORT_TRAINING_MODEL_PATH, "absent");
        Refused(p.SetupTrainingParameters, "NUM_TRAIN_STEPS");
        p.SetTrainingParameter(ORT_TRAINING_NUM_TRAIN_STEPS, 1);
        p.SetTrainingParameter(ORT_TRAINING_USE_TENSORBOARD, true);
        Refused(p.SetupTrainingParameters, "LOG_PATH");
        p.SetTrainingParameter(ORT_TRAINING_LOG_PATH, "log");
        p.SetupTrainingParameters();
        p.SetupTrainingData(["x", "labels"]);
        Assert.Throws<OnnxRuntimeException>(() => session.Initialize(OrtEnv.Instance()), "absent");
        p.SetTrainingParameter(ORT_TRAINING_MODEL_PATH, Runner.Fixture("events"));
        Refused(() => session.Initialize(OrtEnv.Instance()), ": X, labels");
        Assert.True(!Directory.Exists("log"));
        p.SetupTrainingData(["X", "labels"]);
        session.Initialize(OrtEnv.Instance());
        Refused(() => session.RunTraining(), "OnGetTrainingDataBatch has no handler");
    }

    [Test]
    private static void BadBatchesChangeNothing()
    {
        using var job = new EventJob { GiveTraining = _ => { } };
        Refused(() => job.Train(), "one value for each of X, labels");
        job.GiveTraining = batch => batch.Values.AddRange(
            [Matrix("X", new float[8], 2), Matrix("labels", new float[12], Classes)]);
        Assert.Throws<OnnxRuntimeException>(() => job.Session.RunTraining(), "'X'");
        job.GiveTraining = job.GiveInOrder;
        job.Session.RunTraining();
        job.AssertIsTrainedAsTheOracle();
    }

    private static void Refused(Action call, string why) =>
        Assert.Throws<InvalidOperationException>(call, why);

    private static void OutOfRange(Action call) => Assert.Throws<ArgumentOutOfRangeException>(call);
}
