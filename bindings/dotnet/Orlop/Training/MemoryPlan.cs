using System.Runtime.InteropServices;

namespace Orlop;

/// <summary>The bytes that training on batches of some shape needs.</summary>
[StructLayout(LayoutKind.Sequential)]
public readonly struct MemoryPlan
{
    // The fields of orlop_memory_plan.
    private readonly nuint _size, _weights, _gradients, _optimizer, _activations;
    private readonly int _isPartial;

    private MemoryPlan(int size) => _size = (nuint)size;

    /// <summary>The trained weights and the statistics. Frozen ones stay in the model.</summary>
    public long Weights => (long)_weights;

    /// <summary>The gradients; doubled by <see cref="TrainerOptions.Accumulation"/>.</summary>
    public long Gradients => (long)_gradients;

    /// <summary>The optimizer's state.</summary>
    public long Optimizer => (long)_optimizer;

    /// <summary>The activations at their peak, with the kernels' scratch.</summary>
    public long Activations => (long)_activations;

    /// <summary>Whether some activations are left out, as their sizes depend on the data.</summary>
    public bool IsPartial => _isPartial != 0;

    /// <summary>The sum.</summary>
    public long Total => Weights + Gradients + Optimizer + Activations;

    internal static unsafe MemoryPlan Blank => new(sizeof(MemoryPlan));
}
