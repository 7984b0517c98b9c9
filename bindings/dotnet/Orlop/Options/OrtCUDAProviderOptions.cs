namespace Orlop;

/// <summary>
/// Settings for the CUDA provider, which are checked when it is appended. "device_id",
/// "gpu_mem_limit" and "use_tf32" are honoured, and most of ONNX Runtime's others are ignored.
/// </summary>
public sealed class OrtCUDAProviderOptions : IDisposable
{
    internal Dictionary<string, string> Options { get; } = [];

    /// <summary>The settings, as "key=value;key=value".</summary>
    public string GetOptions() =>
        string.Join(';', Options.Select(option => $"{option.Key}={option.Value}"));

    /// <summary>Adds or replaces settings.</summary>
    public void UpdateOptions(Dictionary<string, string> providerOptions)
    {
        ArgumentNullException.ThrowIfNull(providerOptions);
        foreach ((string key, string value) in providerOptions)
        {
            Options[key] = value;
        }
    }

    /// <summary>There is nothing to free.</summary>
    public void Dispose()
    {
    }
}
