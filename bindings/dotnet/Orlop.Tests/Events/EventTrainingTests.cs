using System.Text.Json.Nodes;
using static Orlop.OrtTrainingBooleanParameter;
using static Orlop.OrtTrainingLongParameter;
using static Orlop.OrtTrainingStringParameter;
using static Orlop.Tests.Events.EventJob;

namespace Orlop.Tests.Events;

internal static class EventTrainingTests
{
    [Test]
    private static void TrainsAsFloat64DoesOnEitherKindOfLabelsAndWritesNothing()
    {
        foreach (bool isOneHot in new[] { true, false })
        {
            using var job = new EventJob { IsOneHot = isOneHot };
            job.Train();
            float[] losses = [.. job.Sums.Select(sum => (float)sum.Loss)];
            Assert.Near([.. Oracle["losses"], Oracle["losses of all"][Steps]], losses);
            job.AssertIsTrainedAsTheOracle();
        }
        Assert.Sequence([], Directory.GetFileSystemEntries("."));
    }

    [Test]
    private static void EachPeriodRaisesItsEvents()
    {
        using var job = new EventJob();
        job.Parameters.SetTrainingParameter(ORT_TRAINING_DISPLAY_LOSS_STEPS, 5);
        job.Parameters.SetTrainingParameter(ORT_TRAINING_EVAL_PERIOD, 4);
        job.Parameters.SetTrainingParameter(ORT_TRAINING_EVAL_BATCH_SIZE, 8);
        job.Parameters.TestingSampleCount = Samples;
        var batches = new List<int>();
        job.Parameters.OnErrorFunction += (_, results) => batches.Add(
            results.Values[1].AsTensor<float>().Dimensions[0] * (results.IsTesting ? -1 : 1));
        job.Train();

        Assert.Sequence([4, -8, -8, -4, 4, -8, -8, -4, 4, -8, -8, -4], batches);
        Assert.Sequence([0L, 4, 5, 8, 10, 12], job.Sums.Select(sum => sum.Step));
        foreach (EvaluationFunctionArgs sum in job.Sums)
        {
            Assert.Equal(sum.IsTesting ? Samples : BatchSize, sum.NumSamples);
            Assert.Near(Oracle[sum.IsTesting ? "losses of all" : "losses"][sum.Step], sum.Loss);
        }
        job.AssertIsTrainedAsTheOracle();
    }

    [Test]
    private static void ResultsAndShapesHaveTheirNames()
    {
        using var job = new EventJob();
        job.Parameters.SetTrainingParameter(ORT_TRAINING_INPUT_LABELS, "truth");
        job.Parameters.SetTrainingParameter(ORT_TRAINING_OUTPUT_LOSS, "cost");
        job.Parameters.SetTrainingParameter(ORT_TRAINING_IS_PERFTEST, true);
        var asked = new List<long>();
        job.Parameters.OnGetTestingDataBatch += (_, batch) =>
        {
            asked.AddRange(batch.Samples);
            Assert.Sequence([Samples, Features], batch.Inputs[0].Value);
            Assert.Sequence([Classes], batch.GetInputAt(1, out string labels));
            Assert.Sequence([Classes], batch.GetOutputAt(0, out string scores));
            Assert.Sequence(["truth", "scores", "cost"], [labels, scores, batch.Outputs[1].Key]);
        };
        var seen = new List<Dictionary<string, float[]>>();
        job.Parameters.OnErrorFunction += (_, results) =>
        {
            Assert.True(results.Find("loss") is null && results.Find("cost") == results.Values[2]);
            seen.Add(results.Values.ToDictionary(v => v.Name, v => v.AsTensor<float>().ToArray()));
        };
        job.Train("X", "truth"); // the handlers still say "labels", so the order decides

        Assert.Sequence(Enumerable.Range(0, Samples).Select(i => (long)i), asked);
        Assert.Near(Oracle["trained scores"], seen.Single()["scores"]);
        Assert.Near([Oracle["losses of all"][Steps]], seen[0]["cost"]);
        Assert.Sequence(
            Oracle["labels"], seen[0]["truth"].Chunk(Classes).Select(row => row[1] + (2 * row[2])));
    }

    [Test]
    private static void NamesGoBeforeTheOrder()
    {
        using var job = new EventJob();
        job.Parameters.SetTrainingParameter(ORT_TRAINING_USE_GIST, true);
        job.Train("labels", "X");
        job.AssertIsTrainedAsTheOracle();
    }

    [Test]
    private static void TheModelComesAndGoesAsTheUserSays()
    {
        byte[] model = File.ReadAllBytes(Runner.Fixture("events.onnx"));
        File.WriteAllBytes("plain", model);
        File.WriteAllBytes("net.onnx", model);
        File.WriteAllText("net", "a program of the same name");
        foreach (string path in new[] { "plain", "net", "net.onnx", "" })
        {
            using var job = new EventJob();
            job.Parameters.SetTrainingParameter(ORT_TRAINING_MODEL_PATH, path);
            job.Parameters.ModelBytes = path == "" ? model : null;
            job.Parameters.TrainedModelPath = "out.onnx";
            job.Train();
            Assert.Near(Oracle["trained scores"], Scores(File.ReadAllBytes("out.onnx")));
            byte[] bytes = job.Session.ExportModelForInferencing(["scores"]);
            using var stream = new MemoryStream();
            job.Session.ExportModelForInferencing(stream, ["scores"]);
            job.Session.ExportModelForInferencing("out.onnx", ["scores"]);
            Assert.Near(Oracle["trained scores"], Scores(bytes));
            Assert.Sequence(bytes, stream.ToArray());
            Assert.Sequence(bytes, File.ReadAllBytes("out.onnx"));
            File.Delete("out.onnx");
        }
        Assert.Equal(3, Directory.GetFileSystemEntries(".").Length);
    }

    [Test]
    private static void TheLogPathGetsMetricsAndWhatElseIsAskedFor()
    {
        foreach (bool wantsMore in new[] { false, true })
        {
            string folder = $"logs/{wantsMore}";
            using var job = new EventJob();
            job.Parameters.SetTrainingParameter(ORT_TRAINING_LOG_PATH, folder);
            job.Parameters.SetTrainingParameter(ORT_TRAINING_DISPLAY_LOSS_STEPS, 0);
            job.Parameters.SetTrainingParameter(ORT_TRAINING_USE_TENSORBOARD, wantsMore);
            job.Parameters.SetTrainingParameter(ORT_TRAINING_USE_PROFILER, wantsMore);
            job.Train();

            JsonNode[] lines =
                [.. File.ReadLines($"{folder}/metrics.jsonl").Select(l => JsonNode.Parse(l)!)];
            Assert.Sequence(
                [.. Enumerable.Range(1, Steps), Steps], lines.Select(line => (int)line["step"]!));
            Assert.Near(
                [.. Oracle["losses"], Oracle["losses of all"][Steps]],
                [.. lines.Select(line => (float)line["values"]!["loss"]!)]);
            Assert.Equal("validation", (string?)lines[^1]["series"]);
            Assert.Equal(wantsMore ? 3 : 1, Directory.GetFiles(folder).Length);
        }
        string events = Directory.GetFiles("logs/True", "events.out.tfevents.*").Single();
        Assert.Equal(Steps + 1, File.ReadAllText(events).Split("train/loss").Length);
        JsonArray profile = JsonNode.Parse(File.ReadAllText("logs/True/profile.json"))!.AsArray();
        Assert.Equal(Steps, profile.Count(item => (string?)item!["name"] == "optimizer_step"));
    }

    [Test]
    private static void CudaFallsBackToTheCpuWithAWarning()
    {
        TestDevice.SkipIfCudaWorks();
        string warning = TrainWithUseCuda(null, TestDevice.Cpu).Single();
        Assert.True(warning.Contains("the CPU trains") && warning.Contains("is missing"), warning);
    }

    [Test]
    private static void UseCudaTrainsOnTheGpu()
    {
        Assert.SkipUnless(TestDevice.CanRun(TestDevice.Cuda), "CUDA cannot run");
        Assert.Sequence([], TrainWithUseCuda(null, TestDevice.Cuda));
    }

    [Test]
    private static void TheProviderOfTheSessionOptionsComesBeforeUseCuda()
    {
        using SessionOptions options = TestDevice.Options();
        Assert.Sequence([], TrainWithUseCuda(options, TestDevice.Provider));
    }

    /// <summary>Checks the result, and where it was computed. Returns the warnings.</summary>
    private static List<string> TrainWithUseCuda(SessionOptions? sessionOptions, string provider)
    {
        var messages = new List<string>();
        var options = new EnvironmentCreationOptions
        {
            logLevel = OrtLoggingLevel.ORT_LOGGING_LEVEL_WARNING,
            loggingFunction = (_, _, _, _, _, message) => messages.Add(message),
        };
        OrtEnv.Instance().Dispose();
        using var env = OrtEnv.CreateInstanceWithOptions(ref options);
        using var job = new EventJob();
        job.Parameters.SessionOptions = sessionOptions;
        job.Parameters.SetTrainingParameter(ORT_TRAINING_USE_CUDA, true);
        job.Parameters.SetTrainingParameter(ORT_TRAINING_USE_PROFILER, true);
        job.Parameters.SetTrainingParameter(ORT_TRAINING_LOG_PATH, "logs");
        job.Train();
        job.AssertIsTrainedAsTheOracle();
        Assert.Equal(provider, TestDevice.ProviderOfProducts("logs/profile.json"));
        return messages;
    }
}
