using Orlop.Interop;
using static Orlop.Interop.Native;

namespace Orlop;

public partial class TrainingSession
{
    private bool _hasScheduler;

    /// <summary>Runs the training graph, adds to the gradients, and fills the outputs.</summary>
    public void TrainStep(
        IReadOnlyCollection<FixedBufferOnnxValue> inputValues,
        IReadOnlyCollection<FixedBufferOnnxValue> outputValues) =>
        StepInto(Artifacts.Training, inputValues, outputValues);

    /// <summary>
    /// Runs the training graph, and fills the outputs. As in ONNX Runtime, the options are ignored.
    /// </summary>
    public void TrainStep(
        RunOptions? options, IReadOnlyCollection<FixedBufferOnnxValue> inputValues,
        IReadOnlyCollection<FixedBufferOnnxValue> outputValues) =>
        TrainStep(inputValues, outputValues);

    /// <summary>Runs the training graph, adds to the gradients, and returns the outputs.</summary>
    public IDisposableReadOnlyCollection<DisposableNamedOnnxValue> TrainStep(
        IReadOnlyCollection<FixedBufferOnnxValue> inputValues)
    {
        using TensorArray results = Artifacts.Step(Artifacts.Training, Values(inputValues));
        return results.ToNamedValues(Artifacts.Training.Outputs);
    }

    /// <summary>
    /// Runs the training graph, and returns its outputs. As in ONNX Runtime, the options are
    /// ignored.
    /// </summary>
    public IDisposableReadOnlyCollection<DisposableNamedOnnxValue> TrainStep(
        RunOptions? options, IReadOnlyCollection<FixedBufferOnnxValue> inputValues) =>
        TrainStep(inputValues);

    /// <summary>Runs the training graph, adds to the gradients, and returns the outputs.</summary>
    public IDisposableReadOnlyCollection<OrtValue> TrainStep(
        IReadOnlyCollection<OrtValue> inputValues) =>
        Step(Artifacts.Training, inputValues);

    /// <summary>Runs the eval graph, and fills the outputs.</summary>
    public void EvalStep(
        IReadOnlyCollection<FixedBufferOnnxValue> inputValues,
        IReadOnlyCollection<FixedBufferOnnxValue> outputValues) =>
        StepInto(Artifacts.Evaluation, inputValues, outputValues);

    /// <summary>Runs the eval graph. As in ONNX Runtime, the options are ignored.</summary>
    public void EvalStep(
        RunOptions? options, IReadOnlyCollection<FixedBufferOnnxValue> inputValues,
        IReadOnlyCollection<FixedBufferOnnxValue> outputValues) =>
        EvalStep(inputValues, outputValues);

    /// <summary>Runs the eval graph, and returns the outputs.</summary>
    public IDisposableReadOnlyCollection<OrtValue> EvalStep(
        IReadOnlyCollection<OrtValue> inputValues) =>
        Step(Artifacts.Evaluation, inputValues);

    /// <summary>Has the next training step replace the gradients, and not add to them.</summary>
    public void LazyResetGrad() =>
        Artifacts.Do(trainer => Check(orlop_trainer_reset_gradients_lazily(trainer)));

    /// <summary>Updates the parameters by the gradients.</summary>
    public void OptimizerStep() => Artifacts.Do(trainer => Check(orlop_trainer_update(trainer)));

    /// <summary>Updates the parameters. As in ONNX Runtime, the options are ignored.</summary>
    public void OptimizerStep(RunOptions? options) => OptimizerStep();

    /// <summary>Sets a constant rate, in a session that has no scheduler.</summary>
    public void SetLearningRate(float learningRate)
    {
        RequireScheduler(false);
        Artifacts.Do(trainer => Check(orlop_trainer_set_rate(trainer, learningRate)));
    }

    /// <summary>The rate of the next update.</summary>
    public float GetLearningRate() =>
        Artifacts.HasOptimizer
            ? (float)Artifacts.Use(orlop_trainer_rate)
            : throw new OnnxRuntimeException(
                ErrorCode.RuntimeException, "that needs the optimizer graph, which was not given");

    /// <summary>
    /// Has <see cref="SchedulerStep"/> raise the rate from 0 during the warm-up, and then lower it
    /// to 0. A session takes one scheduler.
    /// </summary>
    public void RegisterLinearLRScheduler(
        long warmupStepCount, long totalStepCount, float initialLearningRate)
    {
        RequireScheduler(false);
        Artifacts.Do(trainer => Check(orlop_trainer_set_linear_scheduler(
            trainer, warmupStepCount, totalStepCount, initialLearningRate)));
        _hasScheduler = true;
    }

    /// <summary>Sets the rate that is due after the updates so far.</summary>
    public void SchedulerStep()
    {
        RequireScheduler(true);
        Artifacts.Do(trainer => Check(orlop_trainer_step_scheduler(trainer)));
    }

    private static IEnumerable<OrtValue> Values(IEnumerable<FixedBufferOnnxValue> inputValues)
    {
        ArgumentNullException.ThrowIfNull(inputValues);
        return inputValues.Select(value => value?.Value!);
    }

    private void RequireScheduler(bool expected)
    {
        if (_hasScheduler != expected)
        {
            throw new InvalidOperationException(
                expected ? "no scheduler is registered" : "a scheduler decides the rate already");
        }
    }

    private DisposableList<OrtValue> Step(
        ArtifactTrainer.Signature graph, IEnumerable<OrtValue> inputValues)
    {
        ArgumentNullException.ThrowIfNull(inputValues);
        using TensorArray results = Artifacts.Step(graph, inputValues);
        return results.ToValues();
    }

    private void StepInto(
        ArtifactTrainer.Signature graph, IEnumerable<FixedBufferOnnxValue> inputValues,
        IReadOnlyCollection<FixedBufferOnnxValue> outputValues)
    {
        ArgumentNullException.ThrowIfNull(outputValues);
        FixedBufferOnnxValue[] outputs = [.. outputValues];
        if (outputs.Length != graph.Outputs.Length || outputs.Any(value => value is null))
        {
            throw new ArgumentException(
                $"it needs a value for each of [{string.Join(", ", graph.Outputs)}]",
                nameof(outputValues));
        }
        using TensorArray results = Artifacts.Step(graph, Values(inputValues));
        for (int i = 0; i < outputs.Length; i++)
        {
            using TensorHandle result = results.Retain(i);
            Artifacts.Do(
                _ => outputs[i].Receive(result, graph.Outputs[i]), ErrorCode.RuntimeException);
        }
    }
}
