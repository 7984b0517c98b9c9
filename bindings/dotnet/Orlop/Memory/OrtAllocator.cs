namespace Orlop;

/// <summary>Stands for the CPU's heap.</summary>
public sealed class OrtAllocator : IDisposable
{
    /// <summary>Fails for any memory but the CPU's. It does not need the session.</summary>
    public OrtAllocator(InferenceSession session, OrtMemoryInfo memInfo)
        : this(memInfo)
    {
    }

    private OrtAllocator(OrtMemoryInfo memInfo)
    {
        OrtMemoryInfo.RequireCpu(memInfo);
        Info = memInfo;
    }

    /// <summary>The allocator that serves everywhere.</summary>
    public static OrtAllocator DefaultInstance { get; } = new(OrtMemoryInfo.Heap);

    /// <summary>The kind of memory that it gives.</summary>
    public OrtMemoryInfo Info { get; }

    /// <summary>Gives native memory that is filled with zeros.</summary>
    public OrtMemoryAllocation Allocate(uint size) => new(Info, size);

    /// <summary>There is nothing to free, and what it gave stays valid.</summary>
    public void Dispose()
    {
    }
}
