using Orlop.Interop;
using static Orlop.Interop.Native;

namespace Orlop;

/// <summary>
/// The trainer behind a <see cref="TrainingSession"/> on artifacts. As in ONNX Runtime, each call
/// reports its errors under one code, whatever their cause.
/// </summary>
internal sealed unsafe class ArtifactTrainer : IDisposable
{
    private readonly TrainerHandle _handle;
    private readonly object _gate;
    private readonly Profiler? _profiler;
    private readonly nint _state; // borrowed from the trainer
    private TrainingUtils.Seeding? _seeding;

    /// <summary>Each function loads a graph, or gives an empty handle if there is none.</summary>
    public ArtifactTrainer(
        SessionOptions? options, CheckpointState state, Func<ModelHandle> loadTraining,
        Func<ModelHandle> loadEvaluation, Func<ModelHandle> loadOptimizer)
    {
        ArgumentNullException.ThrowIfNull(state);
        (_gate, _state) = (state.Gate, state.DangerousGetHandle());
        try
        {
            options?.RefuseWhatCannotBeDone();
            using SessionOptionsHandle running = options?.ToSessionOptions() ?? new();
            using ModelHandle training = loadTraining();
            using ModelHandle evaluation = loadEvaluation();
            using ModelHandle optimizer = loadOptimizer();
            if (training.IsInvalid)
            {
                throw Errors.Fail("no training graph was given");
            }
            if (options is { EnableProfiling: true })
            {
                _profiler = new Profiler(options.ProfileOutputPathPrefix, running);
            }
            HasOptimizer = !optimizer.IsInvalid;
            lock (_gate)
            {
                Check(orlop_trainer_create_from_artifacts(
                    state, training, evaluation, optimizer, running, out _handle));
                _handle.Gate = _gate;
                Check(orlop_trainer_allow_not_finite(_handle, true));
                Training = Describe(TrainerGraph.Training);
                Evaluation = Describe(TrainerGraph.Evaluation);
            }
        }
        catch (OnnxRuntimeException error)
        {
            throw error.As(ErrorCode.RuntimeException);
        }
    }

    public Signature Training { get; }

    /// <summary>Empty without an eval graph.</summary>
    public Signature Evaluation { get; }

    public bool HasOptimizer { get; }

    public bool IsDisposed => _handle.IsClosed;

    public T Use<T>(Func<TrainerHandle, T> use, ErrorCode code = ErrorCode.Fail)
    {
        lock (_gate)
        {
            try
            {
                using var lease = new Lease(_handle);
                return use(_handle);
            }
            catch (OnnxRuntimeException error) when (error.Code != code)
            {
                throw error.As(code);
            }
        }
    }

    public void Do(Action<TrainerHandle> action, ErrorCode code = ErrorCode.Fail) =>
        Use(
            trainer =>
            {
                action(trainer);
                return true;
            },
            code);

    /// <summary>Runs a graph on its inputs in order. Training adds to the gradients.</summary>
    public TensorArray Step(Signature graph, IEnumerable<OrtValue> inputs)
    {
        using Batch batch = Feed(graph, inputs);
        using BatchHandle native = batch.ToNative();
        bool isNominal = Use(_ => orlop_ort_state_is_nominal(_state));
        var results = new TensorArray(graph.Outputs.Length);
        try
        {
            Do(
                _ => Check(graph == Training
                    ? Train(native, results)
                    : Evaluate(native, results)),
                isNominal ? ErrorCode.Fail : ErrorCode.RuntimeException);
            return results;
        }
        catch
        {
            results.Dispose();
            throw;
        }
    }

    public void Dispose()
    {
        lock (_gate)
        {
            _handle.Dispose();
        }
        _profiler?.EndAndDispose();
    }

    private static Batch Feed(Signature graph, IEnumerable<OrtValue> inputs)
    {
        OrtValue[] values = inputs.ToArray();
        if (graph.Outputs.Length == 0)
        {
            throw new OnnxRuntimeException(
                ErrorCode.RuntimeException, "that needs the eval graph, which was not given");
        }
        if (values.Length != graph.Inputs.Length)
        {
            throw new OnnxRuntimeException(
                ErrorCode.RuntimeException,
                $"the graph takes [{string.Join(", ", graph.Inputs)}], " +
                $"but the number of values given is {values.Length}");
        }
        var batch = new Batch();
        foreach ((string name, OrtValue value) in graph.Inputs.Zip(values))
        {
            batch.SetInput(name, value);
        }
        return batch;
    }

    private Signature Describe(TrainerGraph graph) =>
        new(_handle.InputNames(graph), _handle.OutputNames(graph));

    private nint Train(BatchHandle batch, TensorArray results)
    {
        if (TrainingUtils.Latest is { } latest && latest != _seeding)
        {
            Check(orlop_trainer_set_seed(_handle, latest.Seed));
            _seeding = latest;
        }
        return orlop_trainer_accumulate(_handle, batch, out _, results.Pointer);
    }

    private nint Evaluate(BatchHandle batch, TensorArray results)
    {
        using var names = new Utf8Array(Evaluation.Outputs);
        return orlop_trainer_run(_handle, batch, names.Pointer, results.Pointer, results.Count);
    }

    /// <summary>The names of one graph's inputs and outputs.</summary>
    internal sealed class Signature(string[] inputs, string[] outputs)
    {
        public string[] Inputs => inputs;

        public string[] Outputs => outputs;
    }
}
