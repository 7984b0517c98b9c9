namespace Orlop;

/// <summary>Ignored: there is no arena. See <see cref="SessionOptions.MemoryLimit"/>.</summary>
public sealed class OrtArenaCfg : IDisposable
{
    /// <summary>The settings change nothing.</summary>
    public OrtArenaCfg(
        uint maxMemory, int arenaExtendStrategy, int initialChunkSizeBytes,
        int maxDeadBytesPerChunk)
    {
    }

    /// <summary>There is nothing to free.</summary>
    public void Dispose()
    {
    }
}
