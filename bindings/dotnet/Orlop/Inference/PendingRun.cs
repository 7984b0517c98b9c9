using Orlop.Interop;

namespace Orlop;

/// <summary>
/// One run, with its own references to all that it needs, so that it may happen on another thread.
/// Exactly one of its public methods must be called, which frees them.
/// </summary>
internal sealed unsafe class PendingRun
{
    private static readonly RunOptions DefaultOptions = new();

    private readonly InferenceSession _owner;
    private readonly RunOptions _options;
    private readonly SessionHandle _session;
    private readonly bool _holdsSession;
    private readonly RunOptionsHandle _running;
    private readonly TensorArray _inputs;
    private readonly Utf8Array _inputNames, _outputNames;
    private readonly string[] _wanted;

    /// <summary>Takes over the inputs, on failure too.</summary>
    public PendingRun(
        InferenceSession session, RunOptions? options, IEnumerable<string> inputNames,
        TensorArray inputs, IEnumerable<string> outputNames)
    {
        _owner = session;
        _options = options ?? DefaultOptions;
        _inputs = inputs;
        try
        {
            ArgumentNullException.ThrowIfNull(outputNames);
            _wanted = outputNames.ToArray();
            _outputNames = new Utf8Array(_wanted);
            _inputNames = new Utf8Array(inputNames);
            RequireOneEach((int)_inputNames.Count, (int)inputs.Count, "input");
            if (_wanted.Length == 0)
            {
                throw Errors.InvalidArgument("a run must ask for an output");
            }
            _session = session.Handle;
            _session.DangerousAddRef(ref _holdsSession);
            _running = _options.BeginRun();
        }
        catch
        {
            Release();
            throw;
        }
    }

    public DisposableList<OrtValue> ToValues(CancellationToken cancellation)
    {
        using TensorArray results = Compute(_wanted.Length, cancellation);
        return results.ToValues();
    }

    public DisposableList<DisposableNamedOnnxValue> ToNamedValues(CancellationToken cancellation)
    {
        using TensorArray results = Compute(_wanted.Length, cancellation);
        return results.ToNamedValues(_wanted);
    }

    /// <summary>Copies each result into the value that is given for it.</summary>
    public void Into(IReadOnlyCollection<IOutput>? outputs, CancellationToken cancellation)
    {
        using TensorArray results = Compute(outputs?.Count ?? 0, cancellation);
        int index = 0;
        foreach (IOutput? output in outputs!)
        {
            string name = _wanted[index];
            using TensorHandle result = results.Retain(index++);
            if (output is null)
            {
                throw Errors.InvalidArgument($"the value for the output '{name}' is null");
            }
            output.Receive(result, name);
        }
    }

    private static void RequireOneEach(int names, int values, string kind)
    {
        if (names != values)
        {
            throw new ArgumentException($"there are {names} {kind} names, but {values} values");
        }
    }

    private TensorArray Compute(int outputCount, CancellationToken cancellation)
    {
        var results = new TensorArray(_wanted.Length);
        try
        {
            RequireOneEach(_wanted.Length, outputCount, "output");
            using (cancellation.Register(() => Native.orlop_run_options_cancel(_running, 1)))
            {
                nint status = Native.orlop_session_run_with(
                    _session, _running, _inputNames.Pointer, _inputs.Pointer, _inputs.Count,
                    _outputNames.Pointer, results.Pointer, results.Count);
                Native.Check(status, cancellation);
            }
            return results;
        }
        catch (Exception error)
        {
            results.Dispose();
            _owner.Log($"the run failed: {error.Message}", _options);
            throw;
        }
        finally
        {
            Release();
        }
    }

    private void Release()
    {
        if (_running != null)
        {
            _options.EndRun(_running);
        }
        if (_holdsSession)
        {
            _session.DangerousRelease();
        }
        _inputs.Dispose();
        _inputNames?.Dispose();
        _outputNames?.Dispose();
    }
}
