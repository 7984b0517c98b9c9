using Orlop.Interop;
using static Orlop.OrtTrainingBooleanParameter;
using static Orlop.OrtTrainingLongParameter;
using static Orlop.OrtTrainingNumericParameter;
using static Orlop.OrtTrainingStringParameter;

namespace Orlop;

/// <summary>Makes the <see cref="Trainer"/> that parameters describe.</summary>
internal static class EventModel
{
    /// <summary>It also tells the parameters the shapes to expect.</summary>
    public static Trainer Open(TrainingParameters parameters, ProfileHandle? profile)
    {
        using ModelHandle model = Load(parameters);
        using DeviceHandle? cuda = CudaIfAsked(parameters);
        Dictionary<string, int[]> shapes = DeclaredShapes(model);
        var trainer = new Trainer(
            model, Options(parameters), parameters.SessionOptions, profile, cuda);
        try
        {
            CheckFeeds(parameters, trainer.InputNames);
            Describe(parameters, trainer.PredictionNames[0], shapes);
            return trainer;
        }
        catch
        {
            trainer.Dispose();
            throw;
        }
    }

    /// <summary>
    /// Programs set USE_CUDA on machines that have no GPU, so that is no error. A device that the
    /// session options name comes first.
    /// </summary>
    private static DeviceHandle? CudaIfAsked(TrainingParameters parameters)
    {
        if (!parameters.GetTrainingParameter(ORT_TRAINING_USE_CUDA) ||
            parameters.SessionOptions?.Device is not null)
        {
            return null;
        }
        try
        {
            return DeviceProvider.Cuda.Open(new Dictionary<string, string>());
        }
        catch (OnnxRuntimeException absence)
        {
            OrtEnv.Warn($"{ORT_TRAINING_USE_CUDA} is set, but the CPU trains: {absence.Cause}");
            return null;
        }
    }

    private static ModelHandle Load(TrainingParameters parameters)
    {
        string path = parameters.GetTrainingParameter(ORT_TRAINING_MODEL_PATH);
        if (path == "")
        {
            return ModelLoader.Load(parameters.ModelBytes.Span, parameters.SessionOptions);
        }
        bool lacksEnding =
            !path.EndsWith(".onnx", StringComparison.Ordinal) && File.Exists(path + ".onnx");
        return ModelLoader.Load(lacksEnding ? path + ".onnx" : path, parameters.SessionOptions);
    }

    private static TrainerOptions Options(TrainingParameters parameters)
    {
        string output = parameters.GetTrainingParameter(ORT_TRAINING_OUTPUT_PREDICTIONS);
        var loss = new Loss(LossKind.CrossEntropy) { Output = output == "" ? null : output };
        return new()
        {
            Losses = { loss },
            Optimizer = OptimizerKind.Sgd,
            LearningRate = parameters.GetTrainingParameter(ORT_TRAINING_LEARNING_RATE),
            Recompute = parameters.GetTrainingParameter(ORT_TRAINING_USE_GIST),
            Seed = parameters.Seed,
        };
    }

    private static Dictionary<string, int[]> DeclaredShapes(ModelHandle model)
    {
        var shapes = new Dictionary<string, int[]>();
        var values = NodeMetadata.OfInputs(model).Concat(NodeMetadata.OfOutputs(model));
        foreach ((string name, NodeMetadata declared) in values)
        {
            NodeMetadata present = declared.OnnxValueType == OnnxValueType.ONNX_TYPE_OPTIONAL
                ? declared.AsOptionalMetadata().ElementMeta
                : declared;
            shapes[name] = present.IsTensor ? present.Dimensions : [];
        }
        return shapes;
    }

    private static void CheckFeeds(TrainingParameters parameters, IReadOnlyList<string> inputs)
    {
        string[] feeds = parameters.FeedNames;
        string[] needed = [.. inputs, parameters.GetTrainingParameter(ORT_TRAINING_INPUT_LABELS)];
        if (feeds.Length != needed.Length || needed.Intersect(feeds).Count() != needed.Length)
        {
            throw new InvalidOperationException(
                $"The feeds are {string.Join(", ", feeds)}, but must be the model's inputs and " +
                $"the labels, each under a name of its own: {string.Join(", ", needed)}.");
        }
    }

    private static void Describe(
        TrainingParameters parameters, string predictions, Dictionary<string, int[]> shapes)
    {
        int batchSize = (int)parameters.GetTrainingParameter(ORT_TRAINING_TRAIN_BATCH_SIZE);
        KeyValuePair<string, List<int>> Like(string name, string other) =>
            DataBatchArgs.Shaped(name, shapes.GetValueOrDefault(other, []), batchSize);

        string labels = parameters.GetTrainingParameter(ORT_TRAINING_INPUT_LABELS);
        string loss = parameters.GetTrainingParameter(ORT_TRAINING_OUTPUT_LOSS);
        parameters.ExpectedInputs = parameters.FeedNames
            .Select(name => Like(name, name == labels ? predictions : name))
            .ToList();
        parameters.ExpectedOutputs = [Like(predictions, predictions), new(loss, [])];
    }
}
