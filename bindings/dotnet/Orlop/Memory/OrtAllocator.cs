namespace Orlop;

/// <summary>Stands for the CPU's heap.</summary>
public sealed partial class OrtAllocator : IDisposable
{
    private OrtAllocator(OrtMemoryInfo memInfo)
    {
        OrtMemoryInfo.RequireCpu(memInfo);
        Info = memInfo;
    }

    /// <summary>The allocator that serves everywhere.</summary>
    public static OrtAllocator DefaultInstance { get; } = new(OrtMemoryInfo.DefaultInstance);

    /// <summary>The kind of memory that it gives.</summary>
    public OrtMemoryInfo Info { get; }

    /// <summary>There is nothing to free, and what it gave stays valid.</summary>
    public void Dispose()
    {
    }
}
