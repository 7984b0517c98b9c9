using Orlop.Interop;

namespace Orlop;

// Runs on OrtValues. An output's name may be that of any value in the graph.
public partial class InferenceSession
{
    /// <summary>Computes the named values, which may be any in the graph.</summary>
    public IDisposableReadOnlyCollection<OrtValue> Run(
        RunOptions? runOptions, IReadOnlyCollection<string> inputNames,
        IReadOnlyCollection<OrtValue> inputValues, IReadOnlyCollection<string> outputNames,
        CancellationToken cancellationToken = default) =>
        Prepare(runOptions, inputNames, inputValues, outputNames).ToValues(cancellationToken);

    /// <summary>Computes the named values, which may be any in the graph.</summary>
    public IDisposableReadOnlyCollection<OrtValue> Run(
        RunOptions? runOptions, IReadOnlyDictionary<string, OrtValue> inputs,
        IReadOnlyCollection<string> outputNames, CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(inputs);
        return Prepare(runOptions, inputs.Keys, inputs.Values, outputNames)
            .ToValues(cancellationToken);
    }

    /// <summary>Computes the named values into those that are given for them.</summary>
    public void Run(
        RunOptions? runOptions, IReadOnlyCollection<string> inputNames,
        IReadOnlyCollection<OrtValue> inputValues, IReadOnlyCollection<string> outputNames,
        IReadOnlyCollection<OrtValue> outputValues,
        CancellationToken cancellationToken = default) =>
        Prepare(runOptions, inputNames, inputValues, outputNames)
            .Into(outputValues, cancellationToken);

    /// <summary>
    /// Computes the named values on the thread pool. The inputs' elements must not change until
    /// then, but the values, the options and the session may be disposed of.
    /// </summary>
    public async Task<IDisposableReadOnlyCollection<OrtValue>> RunAsync(
        RunOptions? options, IReadOnlyCollection<string> inputNames,
        IReadOnlyCollection<OrtValue> inputValues, IReadOnlyCollection<string> outputNames,
        CancellationToken cancellationToken = default)
    {
        PendingRun run = Prepare(options, inputNames, inputValues, outputNames);
        return await Task.Run(() => run.ToValues(cancellationToken)).ConfigureAwait(false);
    }

    /// <summary>
    /// Computes the named values on the thread pool, into those that are given for them, which it
    /// returns.
    /// </summary>
    public async Task<IReadOnlyCollection<OrtValue>> RunAsync(
        RunOptions? options, IReadOnlyCollection<string> inputNames,
        IReadOnlyCollection<OrtValue> inputValues, IReadOnlyCollection<string> outputNames,
        IReadOnlyCollection<OrtValue> outputValues, CancellationToken cancellationToken = default)
    {
        PendingRun run = Prepare(options, inputNames, inputValues, outputNames);
        await Task.Run(() => run.Into(outputValues, cancellationToken)).ConfigureAwait(false);
        return outputValues;
    }

    /// <summary>Makes a set of inputs and outputs to run again and again.</summary>
    public OrtIoBinding CreateIoBinding()
    {
        ThrowIfDisposed();
        return new OrtIoBinding();
    }

    /// <summary>Computes the bound outputs from the bound inputs.</summary>
    public void RunWithBinding(
        RunOptions? runOptions, OrtIoBinding ioBinding,
        CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(ioBinding);
        ioBinding.Run(this, runOptions, cancellationToken);
    }

    /// <summary>Computes the bound outputs, and gives them.</summary>
    public IDisposableReadOnlyCollection<OrtValue> RunWithBoundResults(
        RunOptions? runOptions, OrtIoBinding ioBinding)
    {
        RunWithBinding(runOptions, ioBinding);
        return ioBinding.GetOutputValues();
    }

    /// <summary>Computes the bound outputs, and gives them under their names or these.</summary>
    public IDisposableReadOnlyCollection<DisposableNamedOnnxValue> RunWithBindingAndNames(
        RunOptions? runOptions, OrtIoBinding ioBinding, string[]? names = null)
    {
        ArgumentNullException.ThrowIfNull(ioBinding);
        using IDisposableReadOnlyCollection<OrtValue> values =
            RunWithBoundResults(runOptions, ioBinding);
        names = names is { Length: > 0 } ? names : ioBinding.GetOutputNames();
        if (names.Length != values.Count)
        {
            throw Errors.InvalidArgument($"{names.Length} names for {values.Count} bound outputs");
        }
        // Copies, since these are read later, when another run may have filled a bound buffer.
        return new DisposableList<DisposableNamedOnnxValue>(names.Zip(
            values, (name, value) => new DisposableNamedOnnxValue(name, value.Tensor.Copy())));
    }

    private PendingRun Prepare(
        RunOptions? options, IEnumerable<string> inputNames, IEnumerable<OrtValue> inputValues,
        IEnumerable<string> outputNames) =>
        new(this, options, inputNames, new TensorArray(inputValues), outputNames);
}
