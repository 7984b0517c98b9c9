// Trains the network of make_classifier.py on Fashion-MNIST, through events.
using Orlop;
using static Orlop.OrtTrainingBooleanParameter;
using static Orlop.OrtTrainingLongParameter;
using static Orlop.OrtTrainingLossFunction;
using static Orlop.OrtTrainingNumericParameter;
using static Orlop.OrtTrainingOptimizer;
using static Orlop.OrtTrainingStringParameter;

if (args is not [string model, string data, string logFolder])
{
    Console.Error.WriteLine("usage: Events MODEL FASHION_MNIST_FOLDER LOG_FOLDER");
    return 2;
}

var training = new Images(data, "train");
var testing = new Images(data, "t10k");
int correct = 0;
double accuracy = 0;

using var session = new TrainingSession();
TrainingParameters parameters = session.Parameters;
parameters.OnErrorFunction += CountCorrect;
parameters.OnEvaluationFunction += Report;
parameters.OnGetTrainingDataBatch += training.GiveBatch;
parameters.OnGetTestingDataBatch += testing.GiveBatch;

parameters.SetTrainingParameter(ORT_TRAINING_MODEL_PATH, model);
parameters.SetTrainingParameter(ORT_TRAINING_INPUT_LABELS, "labels");
parameters.SetTrainingParameter(ORT_TRAINING_OUTPUT_LOSS, "loss");
parameters.SetTrainingParameter(ORT_TRAINING_OUTPUT_PREDICTIONS, "predictions");
parameters.SetTrainingParameter(ORT_TRAINING_LOG_PATH, logFolder);
parameters.SetTrainingParameter(ORT_TRAINING_USE_CUDA, true);
parameters.SetTrainingParameter(ORT_TRAINING_SHUFFLE_DATA, false);
parameters.SetTrainingParameter(ORT_TRAINING_TRAIN_BATCH_SIZE, 100);
parameters.SetTrainingParameter(ORT_TRAINING_EVAL_BATCH_SIZE, testing.Count);
parameters.SetTrainingParameter(ORT_TRAINING_NUM_TRAIN_STEPS, 2000);
parameters.SetTrainingParameter(ORT_TRAINING_EVAL_PERIOD, 1000);
parameters.SetTrainingParameter(ORT_TRAINING_DISPLAY_LOSS_STEPS, 400);
parameters.SetTrainingParameter(ORT_TRAINING_LEARNING_RATE, 0.01);
parameters.SetTrainingOptimizer(ORT_TRAINING_OPTIMIZER_SGD);
parameters.SetTrainingLossFunction(ORT_TRAINING_LOSS_FUNCTION_SOFTMAXCROSSENTROPY);
parameters.SetupTrainingParameters();
parameters.SetupTrainingData(new List<string> { "X", "labels" });

OrtEnv.SetLogLevel(LogLevel.Warning);
session.Initialize(OrtEnv.Instance());
session.RunTraining();
session.EndTraining();

Console.WriteLine(FormattableString.Invariant($"test accuracy: {accuracy:F4}"));
return 0;

void CountCorrect(object? sender, ErrorFunctionArgs results)
{
    float[] labels = [.. results.Find("labels")!.AsTensor<float>()];
    float[] scores = [.. results.Find("predictions")!.AsTensor<float>()];
    correct += labels.Chunk(Images.Classes)
        .Zip(scores.Chunk(Images.Classes))
        .Count(row => IndexOfLargest(row.First) == IndexOfLargest(row.Second));
}

void Report(object? sender, EvaluationFunctionArgs sum)
{
    string kind = sum.IsTesting ? "testing" : "training";
    Console.WriteLine($"step {sum.Step}: {correct} of {sum.NumSamples} {kind} images are right");
    accuracy = (double)correct / sum.NumSamples;
    correct = 0;
}

static int IndexOfLargest(float[] row) => Array.IndexOf(row, row.Max());
