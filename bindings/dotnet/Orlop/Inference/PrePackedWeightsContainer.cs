namespace Orlop;

/// <summary>Ignored: sessions share the packed forms of one file or tensor anyway.</summary>
public sealed class PrePackedWeightsContainer : IDisposable
{
    /// <summary>There is nothing to free.</summary>
    public void Dispose()
    {
    }
}
