using Orlop.Interop;

namespace Orlop;

// Runs on managed tensors. An output's name may be that of any value in the graph.
public partial class InferenceSession
{
    /// <summary>Computes all of the model's outputs.</summary>
    public IDisposableReadOnlyCollection<DisposableNamedOnnxValue> Run(
        IReadOnlyCollection<NamedOnnxValue> inputs) => Run(inputs, OutputNames);

    /// <summary>Computes the named values, which may be any in the graph.</summary>
    public IDisposableReadOnlyCollection<DisposableNamedOnnxValue> Run(
        IReadOnlyCollection<NamedOnnxValue> inputs, IReadOnlyCollection<string> outputNames,
        RunOptions? options = null, CancellationToken cancellationToken = default) =>
        Prepare(inputs, outputNames, options).ToNamedValues(cancellationToken);

    /// <summary>Computes the outputs into the tensors that are given for them.</summary>
    public void Run(
        IReadOnlyCollection<NamedOnnxValue> inputs, IReadOnlyCollection<NamedOnnxValue> outputs,
        RunOptions? options = null, CancellationToken cancellationToken = default) =>
        Prepare(inputs, NamesOf(outputs), options).Into(outputs, cancellationToken);

    /// <summary>Computes the named values into the buffers that are given for them.</summary>
    public void Run(
        IReadOnlyCollection<NamedOnnxValue> inputs, IReadOnlyCollection<string> outputNames,
        IReadOnlyCollection<FixedBufferOnnxValue> outputValues, RunOptions? options = null,
        CancellationToken cancellationToken = default) =>
        Prepare(inputs, outputNames, options).Into(outputValues, cancellationToken);

    /// <summary>Computes all of the model's outputs.</summary>
    public IDisposableReadOnlyCollection<DisposableNamedOnnxValue> Run(
        IReadOnlyCollection<string> inputNames,
        IReadOnlyCollection<FixedBufferOnnxValue> inputValues) =>
        Run(inputNames, inputValues, OutputNames);

    /// <summary>Computes the named values, which may be any in the graph.</summary>
    public IDisposableReadOnlyCollection<DisposableNamedOnnxValue> Run(
        IReadOnlyCollection<string> inputNames,
        IReadOnlyCollection<FixedBufferOnnxValue> inputValues,
        IReadOnlyCollection<string> outputNames, RunOptions? options = null,
        CancellationToken cancellationToken = default) =>
        new PendingRun(this, options, inputNames, new TensorArray(inputValues), outputNames)
            .ToNamedValues(cancellationToken);

    /// <summary>Computes the outputs into the tensors that are given for them.</summary>
    public void Run(
        IReadOnlyCollection<string> inputNames,
        IReadOnlyCollection<FixedBufferOnnxValue> inputValues,
        IReadOnlyCollection<NamedOnnxValue> outputs, RunOptions? options = null,
        CancellationToken cancellationToken = default) =>
        new PendingRun(this, options, inputNames, new TensorArray(inputValues), NamesOf(outputs))
            .Into(outputs, cancellationToken);

    /// <summary>Computes the named values into the buffers that are given for them.</summary>
    public void Run(
        IReadOnlyCollection<string> inputNames,
        IReadOnlyCollection<FixedBufferOnnxValue> inputValues,
        IReadOnlyCollection<string> outputNames,
        IReadOnlyCollection<FixedBufferOnnxValue> outputValues, RunOptions? options = null,
        CancellationToken cancellationToken = default) =>
        new PendingRun(this, options, inputNames, new TensorArray(inputValues), outputNames)
            .Into(outputValues, cancellationToken);

    /// <summary>
    /// Computes the named values, by default the outputs, on the thread pool. The inputs' elements
    /// must not change until then.
    /// </summary>
    public async Task<IDisposableReadOnlyCollection<DisposableNamedOnnxValue>> RunAsync(
        IReadOnlyCollection<NamedOnnxValue> inputs, IReadOnlyCollection<string>? outputNames = null,
        RunOptions? options = null, CancellationToken cancellationToken = default)
    {
        PendingRun run = Prepare(inputs, outputNames ?? OutputNames, options);
        return await Task.Run(() => run.ToNamedValues(cancellationToken)).ConfigureAwait(false);
    }

    // Lazy, so that a PendingRun, which cleans up after itself, is where a bad argument is found.
    private static IEnumerable<string> NamesOf(IEnumerable<NamedOnnxValue> values)
    {
        ArgumentNullException.ThrowIfNull(values);
        foreach (NamedOnnxValue value in values)
        {
            yield return value?.Name ?? throw Errors.InvalidArgument("a value or its name is null");
        }
    }

    private PendingRun Prepare(
        IEnumerable<NamedOnnxValue> inputs, IEnumerable<string> outputNames, RunOptions? options) =>
        new(this, options, NamesOf(inputs), new TensorArray(inputs), outputNames);
}
