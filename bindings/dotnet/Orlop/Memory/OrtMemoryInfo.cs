using System.Text;

namespace Orlop;

#pragma warning disable CS1591 // The names say it all.
/// <summary>How memory is handed out. It is ignored.</summary>
public enum OrtAllocatorType
{
    DeviceAllocator = 0,
    ArenaAllocator = 1,
}

/// <summary>What memory is for. It is ignored.</summary>
public enum OrtMemType
{
    CpuInput = -2,
    CpuOutput = -1,
    Cpu = CpuOutput,
    Default = 0,
}
#pragma warning restore CS1591

/// <summary>Names a kind of memory. Only the CPU's can be used.</summary>
public sealed class OrtMemoryInfo : IEquatable<OrtMemoryInfo>, IDisposable
{
    /// <summary>The name of the CPU's memory.</summary>
    public static readonly byte[] allocatorCPU = Encoding.UTF8.GetBytes("Cpu\0");

    /// <summary>The name of a CUDA device's memory.</summary>
    public static readonly byte[] allocatorCUDA = Encoding.UTF8.GetBytes("Cuda\0");

    /// <summary>The name of the CPU's memory that is pinned for CUDA.</summary>
    public static readonly byte[] allocatorCUDA_PINNED = Encoding.UTF8.GetBytes("CudaPinned\0");

    private readonly OrtAllocatorType _allocatorType;
    private readonly OrtMemType _memoryType;

    /// <summary>Describes memory by its name, such as "Cpu".</summary>
    public OrtMemoryInfo(
        string allocatorName, OrtAllocatorType allocatorType, int deviceId, OrtMemType memoryType)
    {
        ArgumentNullException.ThrowIfNull(allocatorName);
        Name = allocatorName;
        Id = deviceId;
        _allocatorType = allocatorType;
        _memoryType = memoryType;
    }

    /// <summary>Describes memory by its name, such as <see cref="allocatorCPU"/>.</summary>
    public OrtMemoryInfo(
        byte[] utf8AllocatorName, OrtAllocatorType allocatorType, int deviceId,
        OrtMemType memoryType)
        : this(
            Encoding.UTF8.GetString(utf8AllocatorName).TrimEnd('\0'), allocatorType, deviceId,
            memoryType)
    {
    }

    /// <summary>The CPU's memory.</summary>
    public static OrtMemoryInfo DefaultInstance { get; } =
        new("Cpu", OrtAllocatorType.DeviceAllocator, 0, OrtMemType.Cpu);

    /// <summary>The name of the kind of memory.</summary>
    public string Name { get; }

    /// <summary>The device's number.</summary>
    public int Id { get; }

    /// <summary>The memory that the library allocates.</summary>
    internal static OrtMemoryInfo Heap { get; } =
        new("Cpu", OrtAllocatorType.DeviceAllocator, 0, OrtMemType.Default);

    /// <summary>What the memory is for.</summary>
    public OrtMemType GetMemoryType() => _memoryType;

    /// <summary>How the memory is handed out.</summary>
    public OrtAllocatorType GetAllocatorType() => _allocatorType;

    /// <inheritdoc/>
    public bool Equals(OrtMemoryInfo? other) =>
        other != null && (Name, Id, _allocatorType, _memoryType) ==
            (other.Name, other.Id, other._allocatorType, other._memoryType);

    /// <inheritdoc/>
    public override bool Equals(object? obj) => Equals(obj as OrtMemoryInfo);

    /// <inheritdoc/>
    public override int GetHashCode() => HashCode.Combine(Name, Id, _allocatorType, _memoryType);

    /// <summary>There is nothing to free.</summary>
    public void Dispose()
    {
    }

    internal static void RequireCpu(OrtMemoryInfo memoryInfo)
    {
        ArgumentNullException.ThrowIfNull(memoryInfo);
        if (memoryInfo.Name != DefaultInstance.Name)
        {
            throw Errors.NotImplemented(
                $"Orlop has no '{memoryInfo.Name}' memory, only 'Cpu': it takes and gives values " +
                "there also when it runs on a device");
        }
    }
}
