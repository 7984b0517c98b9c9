using Orlop.Interop;

namespace Orlop;

/// <summary>
/// Inputs and outputs that serve many runs, one at a time. Bound memory is shared, not copied, and
/// stays pinned until it is unbound.
/// </summary>
public sealed class OrtIoBinding : IDisposable
{
    private readonly List<Slot> _inputs = [], _outputs = [];
    private bool _isDisposed;

    internal OrtIoBinding()
    {
    }

    /// <summary>Binds an input, in place of any that has the name.</summary>
    public void BindInput(string name, OrtValue ortValue)
    {
        ArgumentNullException.ThrowIfNull(ortValue);
        Bind(_inputs, name, ortValue.Share());
    }

    /// <inheritdoc cref="BindInput(string, OrtValue)"/>
    public void BindInput(string name, FixedBufferOnnxValue fixedValue)
    {
        ArgumentNullException.ThrowIfNull(fixedValue);
        BindInput(name, fixedValue.Value);
    }

    /// <inheritdoc cref="BindInput(string, OrtValue)"/>
    public void BindInput(string name, OrtExternalAllocation allocation)
    {
        ArgumentNullException.ThrowIfNull(allocation);
        Bind(_inputs, name, allocation.ToValue());
    }

    /// <inheritdoc cref="BindInput(string, OrtValue)"/>
    public void BindInput(
        string name, TensorElementType elementType, long[] shape, OrtMemoryAllocation allocation)
    {
        ArgumentNullException.ThrowIfNull(allocation);
        Bind(_inputs, name, allocation.ToValue(elementType, shape));
    }

    /// <summary>Has runs fill this with the value of that name, which may be any.</summary>
    public void BindOutput(string name, OrtValue ortValue)
    {
        ArgumentNullException.ThrowIfNull(ortValue);
        Bind(_outputs, name, ortValue.Share());
    }

    /// <inheritdoc cref="BindOutput(string, OrtValue)"/>
    public void BindOutput(string name, FixedBufferOnnxValue fixedValue)
    {
        ArgumentNullException.ThrowIfNull(fixedValue);
        Bind(_outputs, name, fixedValue.Value.Share(), fixedValue.Copied);
    }

    /// <inheritdoc cref="BindOutput(string, OrtValue)"/>
    public void BindOutput(string name, OrtExternalAllocation allocation)
    {
        ArgumentNullException.ThrowIfNull(allocation);
        Bind(_outputs, name, allocation.ToValue());
    }

    /// <inheritdoc cref="BindOutput(string, OrtValue)"/>
    public void BindOutput(
        string name, TensorElementType elementType, long[] shape, OrtMemoryAllocation allocation)
    {
        ArgumentNullException.ThrowIfNull(allocation);
        Bind(_outputs, name, allocation.ToValue(elementType, shape));
    }

    /// <summary>Has each run make a new value for the output, of whatever shape.</summary>
    public void BindOutputToDevice(string name, OrtMemoryInfo memInfo)
    {
        OrtMemoryInfo.RequireCpu(memInfo);
        Bind(_outputs, name, null);
    }

    /// <summary>Values are in the CPU's memory, so there is nothing to wait for.</summary>
    public void SynchronizeBoundInputs() => ThrowIfDisposed();

    /// <summary>Values are in the CPU's memory, so there is nothing to wait for.</summary>
    public void SynchronizeBoundOutputs() => ThrowIfDisposed();

    /// <summary>The outputs' names, in the order in which they were first bound.</summary>
    public string[] GetOutputNames()
    {
        ThrowIfDisposed();
        return _outputs.Select(slot => slot.Name).ToArray();
    }

    /// <summary>The outputs in that order. A preallocated one shares its bound memory.</summary>
    public IDisposableReadOnlyCollection<OrtValue> GetOutputValues()
    {
        ThrowIfDisposed();
        return new DisposableList<OrtValue>(_outputs.Select(slot =>
            slot.Value?.Share() ?? throw Errors.Fail($"no run has computed '{slot.Name}' yet")));
    }

    /// <summary>Unbinds the inputs.</summary>
    public void ClearBoundInputs() => Clear(_inputs);

    /// <summary>Unbinds the outputs.</summary>
    public void ClearBoundOutputs() => Clear(_outputs);

    /// <summary>Unbinds everything.</summary>
    public void Dispose()
    {
        _isDisposed = true;
        Clear(_inputs);
        Clear(_outputs);
    }

    internal void Run(InferenceSession session, RunOptions? options, CancellationToken cancellation)
    {
        string[] wanted = GetOutputNames();
        var inputs = new TensorArray(_inputs.Select(slot => slot.Value!));
        new PendingRun(session, options, _inputs.Select(slot => slot.Name), inputs, wanted)
            .Into(_outputs, cancellation);
    }

    private static void Clear(List<Slot> slots)
    {
        slots.ForEach(slot => slot.Value?.Dispose());
        slots.Clear();
    }

    /// <summary>Takes over the value, on failure too. Without one, each run makes one.</summary>
    private void Bind(List<Slot> slots, string name, OrtValue? value, TensorBase? copied = null)
    {
        if (_isDisposed || name is null)
        {
            value?.Dispose();
            ThrowIfDisposed();
            throw new ArgumentNullException(nameof(name));
        }
        var slot = new Slot(name, value, copied);
        int index = slots.FindIndex(earlier => earlier.Name == name);
        if (index < 0)
        {
            slots.Add(slot);
            return;
        }
        slots[index].Value?.Dispose();
        slots[index] = slot;
    }

    private void ThrowIfDisposed() => ObjectDisposedException.ThrowIf(_isDisposed, this);

    /// <summary>`copied` is the caller's tensor, if the value is only a copy of it.</summary>
    private sealed class Slot(string name, OrtValue? value, TensorBase? copied) : IOutput
    {
        private readonly bool _isPreallocated = value != null;

        public string Name => name;

        public OrtValue? Value { get; private set; } = value;

        public void Receive(TensorHandle result, string outputName)
        {
            if (_isPreallocated)
            {
                Value!.Receive(result, outputName);
                copied?.Receive(result, outputName);
                return;
            }
            Value?.Dispose();
            Value = OrtValue.Adopt(result.Retain());
        }
    }
}
