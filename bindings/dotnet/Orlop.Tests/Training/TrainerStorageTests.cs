using static Orlop.Tests.Training.TrainingFixtures;

namespace Orlop.Tests.Training;

internal static class TrainerStorageTests
{
    private static Trainer AfterSteps(int count, TrainerOptions? options = null)
    {
        var trainer = new Trainer(Model, options);
        using Batch batch = Labelled();
        for (int i = 0; i < count; i++)
        {
            trainer.Step(batch);
        }
        return trainer;
    }

    private static float[] Infer(InferenceSession session)
    {
        using Batch batch = Inputs();
        using (session)
        {
            using var outputs = session.Run(new RunOptions(), batch.Inputs, session.OutputNames);
            return Take(outputs.Single());
        }
    }

    [Test]
    public static void TrainingGoesOnFromEachFormOfCheckpoint()
    {
        using Trainer first = AfterSteps(2);
        using var stream = new MemoryStream();
        byte[] bytes = first.Save();
        first.Save("run.ckpt");
        first.Save(stream);
        Assert.Sequence(bytes, File.ReadAllBytes("run.ckpt"));
        Assert.Sequence(bytes, stream.ToArray());
        stream.Position = 0;

        using Batch batch = Labelled();
        Action<Trainer>[] loads =
            [t => t.Load(bytes), t => t.Load("run.ckpt"), t => t.Load(stream)];
        foreach (Action<Trainer> load in loads)
        {
            using var trainer = new Trainer(Model);
            load(trainer);
            trainer.Step(batch);
            Assert.Near(Expected("adamw.weights"), trainer.Flat());
        }
    }

    [Test]
    public static void ACheckpointsContentsCanBeChosen()
    {
        using Trainer first = AfterSteps(2), other = new(Model, Sgd());
        byte[] bytes = first.Save();
        Assert.Throws<OnnxRuntimeException>(() => other.Load(bytes), "sgd");
        Assert.Throws<OnnxRuntimeException>(() => first.Load(bytes.AsSpan(..^4)));
        other.Load(bytes, CheckpointContents.WeightsOnly);
        Assert.Sequence(first.Flat(), other.Flat());
        Assert.Equal(0L, other.StepCount);

        using Trainer head = AfterSteps(1, new() { Trainable = { "fc2.*" } });
        Assert.True(head.Save(CheckpointContents.WeightsOnly).Length < head.Save().Length);
        Assert.True(head.Save(CheckpointContents.WithFrozen).Length > head.Save().Length);
    }

    [Test]
    public static void CheckpointsCarryProperties()
    {
        using Trainer first = new(Model), second = new(Model);
        using var curve = OrtValue.CreateTensorValueFromMemory<float>([3, 2, 1], [3]);
        first.SetProperty("count", long.MaxValue);
        first.SetProperty("best", 0.1);
        first.SetProperty("größe", "groß");
        first.SetProperty("curve", curve);
        first.SetProperty("gone", 1);
        first.RemoveProperty("gone");
        second.Load(first.Save());

        Assert.Sequence(["best", "count", "curve", "größe"], second.PropertyNames.Order());
        Assert.Equal(long.MaxValue, second.GetProperty("count"));
        Assert.Equal(0.1, second.GetProperty("best"));
        Assert.Equal("groß", second.GetProperty("größe"));
        Assert.Sequence([3, 2, 1], Take((OrtValue)second.GetProperty("curve")!));
        Assert.Equal(null, second.GetProperty("gone"));
    }

    [Test]
    public static void EachFormOfExportInfersAsNumPy()
    {
        using Trainer trainer = AfterSteps(3);
        using MemoryStream whole = new(), model = new(), data = new();
        var external = new ExternalData { SmallestTensor = 64, FileName = "weights" };
        trainer.Export("whole.onnx");
        trainer.Export("split.onnx", externalData: external);
        trainer.Export(whole);
        trainer.Export(model, data, externalData: external);
        Assert.Sequence(trainer.Export(), whole.ToArray());
        Assert.Sequence(File.ReadAllBytes("weights"), data.ToArray());

        using var options = new SessionOptions();
        options.AddExternalDataFile("weights", data.ToArray());
        float[] logits = Expected("adamw.logits");
        Assert.Near(logits, Infer(new("whole.onnx")));
        Assert.Near(logits, Infer(new("split.onnx")));
        Assert.Near(logits, Infer(new(whole.ToArray())));
        Assert.Near(logits, Infer(new(model.ToArray(), options)));
        Assert.Near(Expected("adamw.hidden"), Infer(new(trainer.Export(["hidden"]))));
    }

    [Test]
    public static void AStreamsExceptionIsThrownAgain()
    {
        using var trainer = new Trainer(Model);
        using var tooShort = new MemoryStream(new byte[8]);
        Assert.Throws<NotSupportedException>(() => trainer.Export(tooShort));
        Assert.Throws<NotSupportedException>(() => trainer.Save(tooShort));
    }
}
