using static Orlop.Tests.Training.TrainingFixtures;

namespace Orlop.Tests.Training;

internal static class TrainerOptionsTests
{
    [Test]
    public static void AnIgnoredClassDoesNotCount()
    {
        var loss = new Loss(LossKind.CrossEntropy) { IgnoreIndex = 1 };
        using var trainer = new Trainer(Model, Sgd(loss));
        using Batch batch = Labelled();
        Assert.True(Labels().Contains(1));
        CheckSteps(trainer, batch, "ignoring");
    }

    [Test]
    public static void TheClassAxisDecidesBetweenEqualDimensions()
    {
        using Batch batch =
            new Batch().SetInput("x", Expected("x")[..12], 3, 4).AddLabels(Labels()[..3]);
        float[] expected = Expected("loss by axis");
        Assert.True(Math.Abs(expected[0] - expected[1]) > 0.01);
        foreach (int axis in new[] { 0, 1 })
        {
            var loss = new Loss(LossKind.CrossEntropy) { ClassAxis = axis };
            using var trainer = new Trainer(Model, Sgd(loss));
            Assert.Near(expected[axis], trainer.Step(batch));
        }
    }

    [Test]
    public static void NothingBeforeAStoppedValueTrains()
    {
        TrainerOptions options = Sgd();
        options.StopGradient.Add("hidden");
        using var trainer = new Trainer(Model, options);
        using Batch batch = Labelled();
        CheckSteps(trainer, batch, "stopped");
    }

    [Test]
    public static void EachReaderOfAnUntiedWeightHasItsOwnGradient()
    {
        TrainerOptions options = Sgd(new Loss(LossKind.Mse));
        options.Untied.Add("w");
        using var trainer = new Trainer(PathOf("used_twice.onnx"), options);
        using Batch batch = Inputs().AddLabels(Expected("x"), 10, 4);
        trainer.Accumulate(batch);
        Assert.Sequence(["w", "w_1"], trainer.ParameterNames);
        Assert.Near(Expected("untied.gradients"), trainer.Flat(FlatKind.Gradients));
    }

    [Test]
    public static void LoraDropoutZeroesItsShareOfTheInputsAndScalesTheRest()
    {
        TrainerOptions options = Sgd(new Loss(LossKind.Model) { Output = "sum" });
        options.Loras.Add(new() { Rank = 1, Targets = { "fc1" } });
        options.LoraDropout = 0.75;
        using var trainer = new Trainer(Model, options);
        using Batch batch = new Batch().SetInput<float>("x", [1, 1, 1, 1], 1, 4);

        // With ones everywhere, the gradient of the first matrix is its input.
        trainer.WriteFlat([.. Enumerable.Repeat(1f, 4 + 6)]);
        string first = trainer.ParameterNames.Single(name => name.Contains("lora_A"));
        var inputs = new List<float>();
        for (int i = 0; i < 250; i++)
        {
            trainer.ResetGradients();
            trainer.Accumulate(batch);
            inputs.AddRange(Take(trainer.GetGradient(first)));
        }
        inputs.ForEach(input => Assert.Near(input == 0 ? 0 : 4, input));
        Assert.Near(0.75, inputs.Average(input => input == 0 ? 1 : 0), tolerance: 0.05);
    }
}
