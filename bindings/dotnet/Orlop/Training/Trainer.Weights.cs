using Orlop.Interop;
using static Orlop.Interop.Native;

namespace Orlop;

/// <summary>Tensors that can be taken as one array: their elements one after another.</summary>
public enum FlatKind
{
    /// <summary>The weights of <see cref="Trainer.ParameterNames"/>.</summary>
    Parameters = 1,

    /// <summary>The gradients of those weights.</summary>
    Gradients = 2,

    /// <summary>Those of <see cref="Trainer.StatisticNames"/>.</summary>
    Statistics = 3,
}

public sealed unsafe partial class Trainer
{
    /// <summary>The weights that train, in the model's order.</summary>
    public IReadOnlyList<string> ParameterNames { get; }

    /// <summary>BatchNorm's running statistics.</summary>
    public IReadOnlyList<string> StatisticNames { get; }

    /// <summary>A float32 copy of a trained weight or a running statistic.</summary>
    public OrtValue GetParameter(string name)
    {
        lock (_handle)
        {
            Check(orlop_trainer_read_parameter(_handle, name, out TensorHandle tensor));
            return OrtValue.Adopt(tensor);
        }
    }

    /// <summary>A copy of a weight's gradient, unclipped: after a step, that step's.</summary>
    public OrtValue GetGradient(string name)
    {
        lock (_handle)
        {
            Check(orlop_trainer_read_gradient(_handle, name, out TensorHandle tensor));
            return OrtValue.Adopt(tensor);
        }
    }

    /// <summary>Replaces a trained weight or a statistic with floats of its shape.</summary>
    public void SetParameter(string name, OrtValue value)
    {
        ArgumentNullException.ThrowIfNull(value);
        Call(() => orlop_trainer_write_parameter(_handle, name, value.Tensor));
    }

    /// <summary>Replaces a weight's gradient, for <see cref="Update"/>.</summary>
    public void SetGradient(string name, OrtValue value)
    {
        ArgumentNullException.ThrowIfNull(value);
        Call(() => orlop_trainer_write_gradient(_handle, name, value.Tensor));
    }

    /// <summary>
    /// Draws the matching weights and statistics anew, as PyTorch does for their layers, and zeroes
    /// their optimizer state.
    /// </summary>
    public void Reinitialize(string pattern = "*", long seed = 0) =>
        Call(() => orlop_trainer_reinitialize(_handle, pattern, seed));

    /// <summary>The number of elements that <see cref="ReadFlat"/> copies.</summary>
    public long GetFlatLength(FlatKind which = FlatKind.Parameters) =>
        Read(() => (long)orlop_trainer_flat_count(_handle, which));

    /// <summary>Copies all tensors of one kind into a span of just their length.</summary>
    public void ReadFlat(Span<float> elements, FlatKind which = FlatKind.Parameters)
    {
        lock (_handle)
        {
            fixed (float* first = elements)
            {
                Check(orlop_trainer_read_flat(_handle, which, first, (nuint)elements.Length));
            }
        }
    }

    /// <summary>Replaces what <see cref="ReadFlat"/> reads.</summary>
    public void WriteFlat(ReadOnlySpan<float> elements, FlatKind which = FlatKind.Parameters)
    {
        lock (_handle)
        {
            fixed (float* first = elements)
            {
                Check(orlop_trainer_write_flat(_handle, which, first, (nuint)elements.Length));
            }
        }
    }

    /// <summary>What a trainer of an adapter has learnt so far, to save or to run with.</summary>
    public Adapter GetAdapter()
    {
        lock (_handle)
        {
            Check(orlop_trainer_adapter(_handle, out AdapterHandle adapter));
            return new Adapter(adapter);
        }
    }
}
