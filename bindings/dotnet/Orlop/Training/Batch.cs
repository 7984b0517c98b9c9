using Orlop.Interop;
using static Orlop.Interop.Native;

namespace Orlop;

/// <summary>
/// The inputs and labels of one step. It has its own reference to each value that it is given, so
/// the caller may dispose of that at once. The elements are shared, and only read.
/// </summary>
public sealed class Batch : IDisposable
{
    private readonly Dictionary<string, OrtValue> _inputs = [];
    private readonly List<OrtValue> _labels = [];
    private bool _isDisposed;

    /// <summary>The inputs by name. They belong to the batch.</summary>
    public IReadOnlyDictionary<string, OrtValue> Inputs => Live._inputs;

    /// <summary>One for each of <see cref="Trainer.LabelNames"/>, owned by the batch.</summary>
    public IReadOnlyList<OrtValue> Labels => Live._labels;

    private Batch Live => _isDisposed ? throw new ObjectDisposedException(nameof(Batch)) : this;

    /// <summary>Adds an input of the model, or replaces the one of that name.</summary>
    /// <returns>This batch.</returns>
    public Batch SetInput(string name, OrtValue value)
    {
        ArgumentNullException.ThrowIfNull(name);
        OrtValue? replaced = Inputs.GetValueOrDefault(name);
        _inputs[name] = Share(value);
        replaced?.Dispose();
        return this;
    }

    /// <summary>Sets an input to an array, with no copy. Without a shape, it is a vector.</summary>
    /// <returns>This batch.</returns>
    public Batch SetInput<T>(string name, T[] elements, params long[] shape)
        where T : unmanaged
    {
        using OrtValue value = Wrap(elements, shape);
        return SetInput(name, value);
    }

    /// <summary>Adds the next tensor of labels. Most losses take just one.</summary>
    /// <returns>This batch.</returns>
    public Batch AddLabels(OrtValue value)
    {
        Live._labels.Add(Share(value));
        return this;
    }

    /// <summary>
    /// Adds an array as the next labels, with no copy. Without a shape, it is a vector.
    /// </summary>
    /// <returns>This batch.</returns>
    public Batch AddLabels<T>(T[] elements, params long[] shape)
        where T : unmanaged
    {
        using OrtValue value = Wrap(elements, shape);
        return AddLabels(value);
    }

    /// <summary>Drops all inputs and labels, so that the batch can be filled again.</summary>
    public void Clear()
    {
        foreach (OrtValue value in _inputs.Values.Concat(_labels))
        {
            value.Dispose();
        }
        _inputs.Clear();
        _labels.Clear();
    }

    /// <inheritdoc/>
    public void Dispose()
    {
        Clear();
        _isDisposed = true;
    }

    internal BatchHandle ToNative()
    {
        Check(orlop_batch_create(out BatchHandle batch));
        try
        {
            CopyTo(batch.DangerousGetHandle());
            return batch;
        }
        catch
        {
            batch.Dispose();
            throw;
        }
    }

    internal void CopyTo(nint batch)
    {
        foreach ((string name, OrtValue value) in Inputs)
        {
            Check(orlop_batch_set_input(batch, name, value.Tensor));
        }
        for (int i = 0; i < _labels.Count; i++)
        {
            Check(orlop_batch_set_labels(batch, (nuint)i, _labels[i].Tensor));
        }
    }

    private static OrtValue Share(OrtValue value)
    {
        ArgumentNullException.ThrowIfNull(value);
        return value.Share();
    }

    private static OrtValue Wrap<T>(T[] elements, long[] shape)
        where T : unmanaged
    {
        ArgumentNullException.ThrowIfNull(elements);
        ArgumentNullException.ThrowIfNull(shape);
        return OrtValue.CreateTensorValueFromMemory(
            elements, shape.Length == 0 ? [elements.Length] : shape);
    }
}
