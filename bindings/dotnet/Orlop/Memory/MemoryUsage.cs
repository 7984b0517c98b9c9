using System.Runtime.InteropServices;

namespace Orlop;

/// <summary>The bytes that a session or trainer holds.</summary>
[StructLayout(LayoutKind.Sequential)]
public readonly struct MemoryUsage
{
    // The fields of orlop_memory_usage.
    private readonly nuint _size, _mappedWeights, _memoryWeights, _copies, _sharedCopies;
    private readonly nuint _workspaces, _programs, _training;

    private MemoryUsage(int size) => _size = (nuint)size;

    /// <summary>The model's weights in files. They take memory only while there is room.</summary>
    public long MappedWeights => (long)_mappedWeights;

    /// <summary>The model's other weights.</summary>
    public long MemoryWeights => (long)_memoryWeights;

    /// <summary>What is packed, converted or otherwise computed from weights.</summary>
    public long Copies => (long)_copies;

    /// <summary>The part of the copies that another session or trainer uses too.</summary>
    public long SharedCopies => (long)_sharedCopies;

    /// <summary>Room for intermediate values.</summary>
    public long Workspaces => (long)_workspaces;

    /// <summary>Programs, with their plans.</summary>
    public long Programs => (long)_programs;

    /// <summary>A trainer's weights, statistics, gradients and optimizer state.</summary>
    public long Training => (long)_training;

    internal static unsafe MemoryUsage Blank => new(sizeof(MemoryUsage));
}
