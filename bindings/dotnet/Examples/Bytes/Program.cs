// Goes from bytes through training to bytes and inference, and touches no file. The bytes are
// embedded resources here, but may as well come from a database or an encrypted store.

using Orlop;

var training = new Swatches(count: 640, seed: 1);
var testing = new Swatches(count: 200, seed: 2);

Report("untrained", Resource("model.onnx"));
Report("trained as a plain model", TrainPlainModel());
Report("trained from artifacts", TrainFromArtifacts());

// A plain model needs no preparation. Each turn goes on from the checkpoint of the one before.
byte[] TrainPlainModel()
{
    byte[] model = Resource("model.onnx");
    var options = new TrainerOptions { LearningRate = 0.02 };
    using Batch samples = new Batch()
        .SetInput("x", training.Pixels, training.Shape)
        .AddLabels(training.Labels);
    var data = TrainingData.FromSamples(samples);

    byte[] checkpoint;
    using (var first = new Trainer(model, options))
    {
        first.Fit(data, new FitOptions { Epochs = 2, BatchSize = 32 });
        checkpoint = first.Save();
    }

    using var second = new Trainer(model, options);
    second.Load(checkpoint);
    second.Fit(data, new FitOptions { Epochs = 5, BatchSize = 32 });
    return second.Export();
}

// The same with ONNX Runtime's artifacts and classes.
byte[] TrainFromArtifacts()
{
    byte[] checkpoint;
    using (var state = CheckpointState.LoadCheckpoint(Resource("checkpoint")))
    {
        using TrainingSession first = Open(state);
        TakeSteps(first, 40);
        checkpoint = CheckpointState.SaveCheckpoint(state, includeOptimizerState: true);
    }

    using var restored = CheckpointState.LoadCheckpoint(checkpoint);
    using TrainingSession second = Open(restored);
    TakeSteps(second, 60);
    return second.ExportModelForInferencing(["logits"]);
}

void TakeSteps(TrainingSession session, int count)
{
    using var pixels = OrtValue.CreateTensorValueFromMemory(training.Pixels, training.Shape);
    using var labels = OrtValue.CreateTensorValueFromMemory(training.Labels, [training.Count]);
    session.SetLearningRate(0.02f);
    for (int step = 0; step < count; step++)
    {
        session.TrainStep([pixels, labels]).Dispose();
        session.OptimizerStep();
        session.LazyResetGrad();
    }
}

void Report(string title, byte[] model)
{
    using var session = new InferenceSession(model);
    using var options = new RunOptions();
    using var pixels = OrtValue.CreateTensorValueFromMemory(testing.Pixels, testing.Shape);
    using var outputs = session.Run(options, ["x"], [pixels], ["logits"]);
    int right = outputs[0].GetTensorDataAsSpan<float>().ToArray()
        .Chunk(Swatches.Hues)
        .Where((scores, i) => Array.IndexOf(scores, scores.Max()) == testing.Labels[i])
        .Count();
    Console.WriteLine($"{title}: {right} of {testing.Count} right");
}

static TrainingSession Open(CheckpointState state) => new(
    state,
    Resource("training_model.onnx"),
    Resource("eval_model.onnx"),
    Resource("optimizer_model.onnx"));

static byte[] Resource(string name)
{
    using Stream resource = typeof(Swatches).Assembly.GetManifestResourceStream(name)!;
    using var bytes = new MemoryStream();
    resource.CopyTo(bytes);
    return bytes.ToArray();
}
