using static Orlop.Tests.Training.TrainingFixtures;

namespace Orlop.Tests.Training;

internal static class TrainerTests
{
    [Test]
    public static void TheDefaultsMatchNumPyFromEachSource()
    {
        using Batch batch = Labelled();
        using FileStream stream = File.OpenRead(Model);
        byte[] bytes = File.ReadAllBytes(Model);
        Trainer[] trainers = [new(Model), new(bytes), new(stream)];
        Array.Clear(bytes);
        foreach (Trainer trainer in trainers)
        {
            CheckSteps(trainer, batch, "adamw");
            Assert.Near(Expected("adamw.weights"), trainer.Flat());
            Assert.Near(Expected("adamw.gradients"), trainer.Flat(FlatKind.Gradients));
            Assert.Near(Expected("adamw.hidden"), trainer.Compute("hidden"));
            Assert.Equal(3L, trainer.StepCount);
            trainer.Dispose();
        }
    }

    [Test]
    public static void ADeviceMatchesNumPy()
    {
        using Batch batch = Labelled();
        using SessionOptions options = TestDevice.Options();
        using var trainer = new Trainer(Model, null, options);
        CheckSteps(trainer, batch, "adamw");
        Assert.Near(Expected("adamw.weights"), trainer.Flat());
        Assert.Equal(TestDevice.Provider, TestDevice.ProviderOfProducts(trainer.EndProfiling()));
    }

    [Test]
    public static void OptionsReachTheLibrary()
    {
        var options = new TrainerOptions
        {
            Losses =
            {
                new(LossKind.CrossEntropy) { LabelSmoothing = 0.1, ClassWeights = [2, 2, 2] },
                new(LossKind.Mse) { Output = "logits", Weight = 0.5 },
            },
            Optimizer = OptimizerKind.Sgd,
            LearningRate = 0.1,
            Momentum = 0.9,
            Nesterov = true,
            WeightDecay = 0.01,
            ClipNorm = 0.5,
            Schedule = ScheduleKind.Step,
            StepSize = 2,
            Gamma = 0.5,
            Groups = { new("fc2.*") { LearningRateScale = 0.5 } },
            Frozen = { "fc1.bias" },
            Recompute = true,
        };
        using var threads = new SessionOptions { IntraOpNumThreads = 3 };
        using var trainer = new Trainer(Model, options, threads);
        using Batch batch = Labelled().AddLabels(Expected("targets"), 10, 3);
        CheckSteps(trainer, batch, "elaborate");
        Assert.Sequence(["fc1.weight", "fc2.weight", "fc2.bias"], trainer.ParameterNames);
        Assert.Sequence(["logits", "logits"], trainer.PredictionNames);
        Assert.Equal(3, trainer.Threads);
        Assert.Near(0.025, trainer.ScheduledLearningRate);
        trainer.LearningRate = 0.4;
        Assert.Equal((0.4, 0.1), (trainer.LearningRate, trainer.ScheduledLearningRate));
    }

    [Test]
    public static void EveryKindHasANameThatTheLibraryKnows()
    {
        foreach (LossKind kind in Enum.GetValues<LossKind>())
        {
            using var trainer = new Trainer(Model, Sgd(new Loss(kind)));
            Assert.Equal(kind < LossKind.Model ? 1 : 0, trainer.LabelNames.Count);
        }
        var adam = new TrainerOptions
        {
            Optimizer = OptimizerKind.Adam,
            Beta1 = 0.5,
            Beta2 = 0.6,
            Epsilon = 1e-6,
            WarmupSteps = 2,
            TotalSteps = 5,
        };
        using Batch batch = Labelled();
        (ScheduleKind, double)[] shares =
            [(ScheduleKind.Linear, 2 / 3.0), (ScheduleKind.Cosine, 0.75)];
        foreach ((ScheduleKind schedule, double share) in shares)
        {
            adam.Schedule = schedule;
            using var trainer = new Trainer(Model, adam);
            trainer.Fit(TrainingData.FromSamples(batch), new() { Steps = 3 });
            Assert.Near(share, trainer.ScheduledLearningRate * 1000);
        }
    }

    [Test]
    public static void ALossGraphGetsNoneOfTheModelsWeights()
    {
        string graph = PathOf("squared_error.onnx");
        using Batch batch = WithTargets();
        using var original = new Trainer(Model);
        using OrtValue bias = original.GetParameter("fc2.bias");
        using var supplied = new SessionOptions();
        supplied.AddInitializer("fc2.bias", bias);
        foreach (Loss loss in new Loss[] { new(graph), new(File.ReadAllBytes(graph)) })
        {
            using var trainer = new Trainer(Model, Sgd(loss), supplied);
            Assert.Sequence(["targets"], trainer.LabelNames);
            CheckSteps(trainer, batch, "mse");
        }
    }

    [Test]
    public static void AnExternalLossTrainsAsTheBuiltInOne()
    {
        using var trainer = new Trainer(Model, Sgd(new Loss(LossKind.External)));
        using Batch batch = Inputs();
        for (int step = 0; step < 2; step++)
        {
            trainer.Forward(batch, out var predictions);
            float[] slopes =
                [.. Take(predictions[0]).Zip(Expected("targets"), (y, t) => (y - t) / 15)];
            using var gradient = OrtValue.CreateTensorValueFromMemory(slopes, [10, 3]);
            trainer.Backward(gradient);
            trainer.Update();
            trainer.ResetGradients();
        }
        Assert.Near(Expected("mse.weights"), trainer.Flat());
    }

    [Test]
    public static void GradientsAddUpAndCanBeReplaced()
    {
        using var trainer = new Trainer(Model, Sgd());
        using Batch batch = Labelled();
        trainer.Accumulate(batch, out var predictions);
        Assert.Near(trainer.Compute("logits"), Take(predictions[0]));
        float[] once = Take(trainer.GetGradient("fc2.bias"));
        trainer.Accumulate(batch);
        Assert.Near([.. once.Select(g => 2 * g)], Take(trainer.GetGradient("fc2.bias")));

        trainer.ResetGradientsLazily();
        trainer.Accumulate(batch);
        Assert.Sequence(once, Take(trainer.GetGradient("fc2.bias")));

        using var values = OrtValue.CreateTensorValueFromMemory<float>([1, 2, 3], [3]);
        trainer.SetParameter("fc2.bias", values);
        trainer.SetGradient("fc2.bias", values);
        trainer.Update();
        Assert.Near([0.9f, 1.8f, 2.7f], Take(trainer.GetParameter("fc2.bias")));

        trainer.WriteFlat(Expected("adamw.weights"));
        Assert.Near(Expected("adamw.logits"), trainer.Compute("logits"));
        trainer.Reinitialize("fc2.*", seed: 1);
        Assert.Sequence(Expected("adamw.weights")[..30], trainer.Flat()[..30]);
        Assert.True(!trainer.Flat()[30..].Intersect(Expected("adamw.weights")).Any());
    }

    [Test]
    public static void TiesModesAndSeeds()
    {
        var options = new TrainerOptions
        {
            Losses = { new(LossKind.Mse) },
            Ties = { ["second"] = "first" },
            Seed = 5,
        };
        using var trainer = new Trainer(PathOf("twins.onnx"), options);
        using Batch batch = Inputs().AddLabels(Expected("x"), 10, 4);
        Assert.Sequence(["first", "scale", "shift"], trainer.ParameterNames);
        Assert.Sequence(["mean", "variance"], trainer.StatisticNames);
        Assert.Equal(TrainingMode.Training, trainer.Mode);

        float dropped = trainer.Accumulate(batch);
        Assert.Near(Expected("twins.mean"), Take(trainer.GetParameter("mean")));
        Assert.True(dropped != trainer.Accumulate(batch));
        trainer.SetSeed(5);
        Assert.Equal(dropped, trainer.Accumulate(batch));
        trainer.Mode = TrainingMode.None;
        Assert.Near(trainer.Evaluate(batch), trainer.Accumulate(batch));

        using var untied = new Trainer(PathOf("twins.onnx"), Sgd(new Loss(LossKind.Mse)));
        Assert.True(untied.Notes.Any(note => note.Contains("second")));
    }

    [Test]
    public static void AnAdapterHoldsWhatWasLearnt()
    {
        TrainerOptions options = Sgd();
        options.Loras.Add(new() { Rank = 2, Alpha = 4, Targets = { "fc1", "fc2" } });
        using var trainer = new Trainer(Model, options);
        using Batch batch = Labelled();
        Assert.Equal(2 * (4 + 6 + 6 + 3L), trainer.GetFlatLength());
        Assert.Near(Expected("adamw.losses")[0], trainer.Step(batch));
        trainer.Step(batch);
        float learnt = trainer.Evaluate(batch);
        Assert.True(learnt < Expected("adamw.losses")[0] - 0.01);

        using Adapter adapter = trainer.GetAdapter();
        using var resumed = new Trainer(Model, new() { Adapter = adapter });
        using var merged = new Trainer(trainer.Export());
        Assert.Near(learnt, resumed.Evaluate(batch));
        Assert.Near(learnt, merged.Evaluate(batch));
    }

    [Test]
    public static void MemoryIsPlannedCountedAndGivenBack()
    {
        const long WeightBytes = 51 * sizeof(float);
        using var trainer = new Trainer(Model);
        using Batch batch = Labelled();
        MemoryPlan plan = trainer.PlanMemory(batch);
        Assert.True(plan is { Weights: >= WeightBytes, Activations: > 0, IsPartial: false });
        Assert.Equal((plan.Weights, 2 * plan.Weights), (plan.Gradients, plan.Optimizer));

        trainer.Step(batch);
        Assert.True(trainer.GetMemoryUsage() is { Workspaces: > 0, Training: >= 4 * WeightBytes });
        trainer.Trim();
        Assert.True(trainer.GetMemoryUsage() is { Workspaces: 0, Training: >= 4 * WeightBytes });
    }

    [Test]
    public static void AProfileRecordsTheSteps()
    {
        using var options = new SessionOptions { EnableProfiling = true };
        using var trainer = new Trainer(Model, null, options);
        using Batch batch = Labelled();
        trainer.Step(batch);
        Assert.True(File.ReadAllText(trainer.EndProfiling()).Contains("optimizer_step"));
        Assert.Equal("", trainer.EndProfiling());
    }

    [Test]
    public static void DisposeNeverThrowsForAProfileThatCannotBeWritten()
    {
        using var options = new SessionOptions
        {
            EnableProfiling = true,
            ProfileOutputPathPrefix = "absent/profile",
        };
        var trainer = new Trainer(Model, null, options);
        Assert.Throws<OnnxRuntimeException>(() => trainer.EndProfiling(), "absent");
        trainer.Dispose();
        trainer.Dispose();
    }

    [Test]
    public static void ANameOrPathIsNeverCutShortAtAZeroCharacter()
    {
        using var trainer = new Trainer(Model);
        File.WriteAllText("kept", "kept");
        Action[] calls =
        [
            () => trainer.Save("kept\0.ckpt"),
            () => trainer.Export("kept\0.onnx"),
            () => trainer.GetParameter("fc2.bias\0"),
            () => trainer.SetProperty("name\0", 1),
            () => new Trainer(Model, new() { Frozen = { "fc1.*\0" } }),
            () => new InferenceSession(Model + "\0.old"),
            () => trainer.Compute("hidden\0"),
        ];
        Array.ForEach(calls, call => Assert.Throws<OnnxRuntimeException>(call, "zero character"));
        Assert.Equal("kept", File.ReadAllText("kept"));
    }

    [Test]
    public static void BadInputIsRefusedAndChangesNothing()
    {
        static void Refuses(TrainerOptions options, string message) =>
            Assert.Throws<OnnxRuntimeException>(() => new Trainer(Model, options), message);

        Refuses(new() { Trainable = { "absent.*" } }, "absent.*");
        Refuses(new() { Untied = { "absent.*" } }, "absent.*");
        Refuses(new() { StopGradient = { "absent.*" } }, "absent.*");
        Refuses(new() { Momentum = 0.9 }, "momentum");
        Refuses(new() { Optimizer = (OptimizerKind)7 }, "7");
        Refuses(new() { Losses = { new(LossKind.Mse) { Delta = 2 } } }, "delta");
        Refuses(new() { Frozen = { null! } }, "pattern");
        Assert.True(Trainer.CheckTraining(Model).Contains("51"));

        var trainer = new Trainer(Model);
        float[] before = trainer.Flat();
        using Batch unlabelled = Inputs();
        using Batch nans = Labelled().SetInput("x", [.. Enumerable.Repeat(float.NaN, 40)], 10, 4);
        Assert.Throws<OnnxRuntimeException>(() => trainer.Step(unlabelled), "labels");
        Assert.Throws<NotFiniteException>(() => trainer.Step(nans));
        Assert.Throws<OnnxRuntimeException>(() => trainer.WriteFlat(new float[3]), "51");
        Assert.Throws<OnnxRuntimeException>(() => trainer.Compute("hiden"), "hidden");
        Assert.Sequence(before, trainer.Flat());

        trainer.AllowNotFinite(true);
        trainer.Step(nans);
        Assert.True(trainer.Flat().Any(float.IsNaN));
        trainer.Dispose();
        Assert.Throws<ObjectDisposedException>(() => trainer.Step(nans));
        Assert.Throws<ObjectDisposedException>(() => _ = trainer.StepCount);
    }
}
