using Orlop.Interop;
using static Orlop.Interop.Native;

namespace Orlop;

public sealed unsafe partial class Trainer
{
    private delegate nint BatchCall(
        TrainerHandle trainer, BatchHandle batch, out float loss, nint* predictions);

    /// <summary>
    /// Trains on one batch, with an update after every <see cref="TrainerOptions.Accumulation"/>.
    /// </summary>
    /// <returns>The batch's loss before the update.</returns>
    /// <exception cref="NotFiniteException">The loss or a gradient is not finite.</exception>
    public float Step(Batch batch) => Take(orlop_trainer_step, batch, null);

    /// <summary>Trains on one batch, and gives the value that each term of the loss read.</summary>
    public float Step(Batch batch, out IDisposableReadOnlyCollection<OrtValue> predictions) =>
        Predict(orlop_trainer_step, batch, out predictions);

    /// <summary>Adds one batch's gradients to those so far, and returns its loss.</summary>
    public float Accumulate(Batch batch) => Take(orlop_trainer_accumulate, batch, null);

    /// <summary>
    /// Adds one batch's gradients to those so far, and gives the value that each term of the loss
    /// read.
    /// </summary>
    public float Accumulate(Batch batch, out IDisposableReadOnlyCollection<OrtValue> predictions) =>
        Predict(orlop_trainer_accumulate, batch, out predictions);

    /// <summary>Returns one batch's loss in evaluation mode, and changes nothing.</summary>
    public float Evaluate(Batch batch) => Take(orlop_trainer_evaluate, batch, null);

    /// <summary>Evaluates one batch, and gives the value that each term of the loss read.</summary>
    public float Evaluate(Batch batch, out IDisposableReadOnlyCollection<OrtValue> predictions) =>
        Predict(orlop_trainer_evaluate, batch, out predictions);

    /// <summary>
    /// The first half of <see cref="Accumulate(Batch)"/>, for a loss with external terms. The
    /// batch's elements must not change until <see cref="Backward"/>.
    /// </summary>
    /// <returns>The sum of the other terms.</returns>
    public float Forward(Batch batch, out IDisposableReadOnlyCollection<OrtValue> predictions) =>
        Predict(orlop_trainer_forward, batch, out predictions);

    /// <summary>Follows Forward, with the gradient of each external term's predictions.</summary>
    public void Backward(params OrtValue[] gradients)
    {
        using var tensors = new TensorArray(gradients);
        Call(() => orlop_trainer_backward(_handle, tensors.Pointer, tensors.Count));
    }

    /// <summary>One step of the optimizer and the schedule. It leaves the gradients.</summary>
    public void Update() => Call(() => orlop_trainer_update(_handle));

    /// <summary>Sets the gradients to zero.</summary>
    public void ResetGradients() => Call(() => orlop_trainer_reset_gradients(_handle));

    /// <summary>Has the next batch replace the gradients, which stay until then.</summary>
    public void ResetGradientsLazily() => Call(() => orlop_trainer_reset_gradients_lazily(_handle));

    /// <summary>Computes any values by name, in evaluation mode with the current weights.</summary>
    /// <param name="batch">The inputs. It needs no labels.</param>
    /// <param name="valueNames">With none, the model's outputs.</param>
    public IDisposableReadOnlyCollection<OrtValue> Run(Batch batch, params string[] valueNames)
    {
        ArgumentNullException.ThrowIfNull(batch);
        ArgumentNullException.ThrowIfNull(valueNames);
        IReadOnlyList<string> wanted = valueNames.Length == 0 ? OutputNames : valueNames;
        using BatchHandle native = batch.ToNative();
        using var names = new Utf8Array(wanted);
        using var results = new TensorArray(wanted.Count);
        Call(() => orlop_trainer_run(_handle, native, names.Pointer, results.Pointer, names.Count));
        return results.ToValues();
    }

    private float Predict(
        BatchCall call, Batch batch, out IDisposableReadOnlyCollection<OrtValue> predictions)
    {
        using var results = new TensorArray(PredictionNames.Count);
        float loss = Take(call, batch, results.Pointer);
        predictions = results.ToValues();
        return loss;
    }

    private float Take(BatchCall call, Batch batch, nint* predictions)
    {
        ArgumentNullException.ThrowIfNull(batch);
        using BatchHandle native = batch.ToNative();
        float loss = 0;
        Call(() => call(_handle, native, out loss, predictions));
        return loss;
    }
}
