namespace Orlop.Tests.Training;

/// <summary>tests/large writes the files for this, and checks the model that it exports.</summary>
internal static class LargeStreamTests
{
    [Test]
    public static void MoreThanAnArrayHoldsGoesThroughStreams()
    {
        string inputPath = Runner.Fixture("large_input");
        Assert.SkipUnless(File.Exists(inputPath), "`make test-large` runs this");
        using var input = OrtValue.CreateAllocatedTensorValue(
            OrtAllocator.DefaultInstance, TensorElementType.Float, [2, 4096]);
        File.ReadAllBytes(inputPath).CopyTo(input.GetTensorMutableRawData());
        using Batch batch = new Batch().SetInput("h0", input).AddLabels<long>([3, 7]);

        using FileStream model = File.OpenRead(Runner.Fixture("model.onnx"));
        using var limited = new SessionOptions { MemoryLimit = 300_000_000 };
        using var trainer = new Trainer(
            model, new() { Optimizer = OptimizerKind.Sgd, Trainable = { "head" } }, limited);
        for (int step = 0; step < 3; step++)
        {
            trainer.Step(batch);
        }

        using (var checkpoint = File.Create("checkpoint", 4096, FileOptions.DeleteOnClose))
        {
            trainer.Save(checkpoint, CheckpointContents.WithFrozen);
            Assert.True(checkpoint.Length > int.MaxValue);
            trainer.Reinitialize();
            checkpoint.Position = 0;
            trainer.Load(checkpoint);
        }

        Assert.Throws<OnnxRuntimeException>(() => trainer.Export(), "stream");
        using FileStream exported = File.Create(Runner.Fixture("streamed.onnx"));
        trainer.Export(exported);
    }
}
