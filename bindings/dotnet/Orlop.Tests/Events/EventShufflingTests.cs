using static Orlop.OrtTrainingBooleanParameter;
using static Orlop.OrtTrainingLongParameter;
using static Orlop.OrtTrainingNumericParameter;
using static Orlop.Tests.Events.EventJob;

namespace Orlop.Tests.Events;

internal static class EventShufflingTests
{
    private static readonly int[] Epoch = [.. Enumerable.Range(0, Samples)];

    [Test]
    private static void NumbersArePermutedAnewInEachEpoch()
    {
        var asked = new List<int>();
        int[] trained = TrainedOrder(job =>
        {
            job.Parameters.TrainingSampleCount = Samples;
            job.Parameters.SetTrainingParameter(ORT_TRAINING_TRAIN_BATCH_SIZE, 8);
            job.GiveTraining = batch =>
            {
                asked.AddRange(batch.Samples.Select(number => (int)number));
                job.Give(batch, batch.Samples);
            };
        });
        Assert.Sequence(asked, trained);
        int[][] epochs = [.. trained.Chunk(Samples)];
        Assert.Equal(4, epochs.Select(epoch => string.Join(' ', epoch)).Distinct().Count());
        Array.ForEach(epochs, epoch => Assert.Sequence(Epoch, epoch.Order()));
    }

    [Test]
    private static void AHandlerThatIgnoresTheNumbersHasItsSamplesMixed()
    {
        int[] given = [.. Enumerable.Range(0, Steps * BatchSize).Select(i => i % Samples)];
        foreach (int count in new[] { 0, Samples })
        {
            int[] Order(int seed) => TrainedOrder(job =>
                (job.Parameters.TrainingSampleCount, job.Parameters.Seed) = (count, seed));
            int[] trained = Order(1);
            Assert.Sequence(given.Order(), trained.Order());
            Assert.True(trained.Chunk(BatchSize).All(
                batch => batch.DistinctBy(sample => sample / BatchSize).Count() > 1));
            Assert.Sequence(trained, Order(1));
            Assert.True(!trained.SequenceEqual(Order(2)));
        }
    }

    [Test]
    private static void TheBufferLimitsHowFarItReadsAhead()
    {
        var ahead = new List<long>();
        TrainedOrder(job =>
        {
            job.Parameters.ShuffleBufferSize = 1200;
            job.Parameters.OnEvaluationFunction +=
                (_, sum) => ahead.Add((job.SamplesGiven / BatchSize) - sum.Step);
        });
        Assert.Sequence([3L, 3, 3, 3, 3, 3, 3, 3, 3, 3, 2, 1, 0], ahead);
    }

    [Test]
    private static void BatchesThatCannotBeMixedAreRefused()
    {
        using var job = new EventJob();
        job.Parameters.SetTrainingParameter(ORT_TRAINING_SHUFFLE_DATA, true);
        job.Parameters.OnGetTrainingDataBatch += (_, _) => job.IsOneHot = false;
        Assert.Throws<InvalidOperationException>(() => job.Train(), "set TrainingSampleCount");
    }

    /// <summary>
    /// The samples in the order in which they trained. At a rate of 0, each is known by its scores,
    /// and must still have its own label.
    /// </summary>
    private static int[] TrainedOrder(Action<EventJob> configure)
    {
        byte[] model = File.ReadAllBytes(Runner.Fixture("events.onnx"));
        float[][] known = [.. Scores(model).Chunk(Classes)];
        var order = new List<int>();
        using var job = new EventJob { IsOneHot = false };
        job.Parameters.SetTrainingParameter(ORT_TRAINING_SHUFFLE_DATA, true);
        job.Parameters.SetTrainingParameter(ORT_TRAINING_LEARNING_RATE, 0);
        job.Parameters.OnErrorFunction += (_, results) =>
        {
            int[] samples =
            [
                .. results.Find("scores")!.AsTensor<float>().Chunk(Classes).Select(
                    scores => Epoch.Single(i => Math.Abs(known[i][0] - scores[0]) < 1e-5)),
            ];
            Assert.Sequence(
                samples.Select(i => (long)Oracle["labels"][i]),
                results.Find("labels")!.AsTensor<long>());
            order.AddRange(results.IsTesting ? [] : samples);
        };
        configure(job);
        job.Train();
        return [.. order];
    }
}
