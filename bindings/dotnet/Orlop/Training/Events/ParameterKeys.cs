namespace Orlop;

/// <summary>The texts among <see cref="TrainingParameters"/>.</summary>
public enum OrtTrainingStringParameter
{
    /// <summary>The model's file, with or without its ".onnx".</summary>
    ORT_TRAINING_MODEL_PATH,

    /// <summary>A folder for metrics.jsonl and the other logs; by default, none.</summary>
    ORT_TRAINING_LOG_PATH,

    /// <summary>Which feed is the labels; "labels" by default.</summary>
    ORT_TRAINING_INPUT_LABELS,

    /// <summary>The model's value that holds the scores; by default, its first output.</summary>
    ORT_TRAINING_OUTPUT_PREDICTIONS,

    /// <summary>The loss's name in <see cref="ErrorFunctionArgs"/>; "loss" by default.</summary>
    ORT_TRAINING_OUTPUT_LOSS,
}

/// <summary>The counts among <see cref="TrainingParameters"/>.</summary>
public enum OrtTrainingLongParameter
{
    /// <summary>How many batches to train on. It must be set.</summary>
    ORT_TRAINING_NUM_TRAIN_STEPS,

    /// <summary>Samples in each training batch; 100 by default.</summary>
    ORT_TRAINING_TRAIN_BATCH_SIZE,

    /// <summary>Samples in each testing batch; 100 by default.</summary>
    ORT_TRAINING_EVAL_BATCH_SIZE,

    /// <summary>Steps between evaluations. By default 0, for only the one at the end.</summary>
    ORT_TRAINING_EVAL_PERIOD,

    /// <summary>Steps between reports on a training batch; 1 by default, and 0 for none.</summary>
    ORT_TRAINING_DISPLAY_LOSS_STEPS,
}

/// <summary>The real numbers among <see cref="TrainingParameters"/>.</summary>
public enum OrtTrainingNumericParameter
{
    /// <summary>0.01 by default.</summary>
    ORT_TRAINING_LEARNING_RATE,
}

/// <summary>The switches among <see cref="TrainingParameters"/>. All are off by default.</summary>
public enum OrtTrainingBooleanParameter
{
    /// <summary>Saves memory, as <see cref="TrainerOptions.Recompute"/> does.</summary>
    ORT_TRAINING_USE_GIST,

    /// <summary>Asks for a GPU. Without one, the CPU trains, and a warning is logged.</summary>
    ORT_TRAINING_USE_CUDA,

    /// <summary>Has EndTraining write profile.json to the log's folder.</summary>
    ORT_TRAINING_USE_PROFILER,

    /// <summary>Writes TensorBoard's events to the log's folder too.</summary>
    ORT_TRAINING_USE_TENSORBOARD,

    /// <summary>Neither reports nor logs training batches.</summary>
    ORT_TRAINING_IS_PERFTEST,

    /// <summary>
    /// Trains on the samples in a random order; see <see cref="DataBatchArgs.Samples"/>.
    /// </summary>
    ORT_TRAINING_SHUFFLE_DATA,
}

/// <summary>The optimizers of training through events. <see cref="Trainer"/> has more.</summary>
public enum OrtTrainingOptimizer
{
    /// <summary>Plain stochastic gradient descent.</summary>
    ORT_TRAINING_OPTIMIZER_SGD,
}

/// <summary>The losses of training through events. <see cref="Trainer"/> has more.</summary>
public enum OrtTrainingLossFunction
{
    /// <summary>The mean over a batch, against one-hot labels or class indices.</summary>
    ORT_TRAINING_LOSS_FUNCTION_SOFTMAXCROSSENTROPY,
}
