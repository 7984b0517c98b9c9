namespace Orlop;

// Execution providers. Asking for one that Orlop lacks is an error, which programs catch in order
// to go on with the CPU.
public partial class SessionOptions
{
    internal const string CpuProvider = "CPUExecutionProvider";

    /// <summary>Fails, as <see cref="AppendExecutionProvider_CUDA(int)"/> does.</summary>
    public static SessionOptions MakeSessionOptionWithCudaProvider(int deviceId = 0) =>
        throw NoProvider("CUDA");

    /// <summary>Fails, as <see cref="AppendExecutionProvider_CUDA(int)"/> does.</summary>
    public static SessionOptions MakeSessionOptionWithCudaProvider(
        OrtCUDAProviderOptions cudaProviderOptions) => throw NoProvider("CUDA");

    /// <summary>Chooses the CPU, which is the default. The argument is a hint.</summary>
    public void AppendExecutionProvider_CPU(int useArena = 1) => ThrowIfDisposed();

    /// <summary>Fails with NotImplemented, and leaves the options good for the CPU.</summary>
    public void AppendExecutionProvider_CUDA(int deviceId = 0) => throw NoProvider("CUDA");

    /// <inheritdoc cref="AppendExecutionProvider_CUDA(int)"/>
    public void AppendExecutionProvider_CUDA(OrtCUDAProviderOptions cudaProviderOptions) =>
        throw NoProvider("CUDA");

    /// <inheritdoc cref="AppendExecutionProvider_CUDA(int)"/>
    public void AppendExecutionProvider_DML(int deviceId = 0) => throw NoProvider("DML");

    /// <inheritdoc cref="AppendExecutionProvider_CUDA(int)"/>
    public void AppendExecutionProvider_Dnnl(int useArena = 1) => throw NoProvider("Dnnl");

    /// <inheritdoc cref="AppendExecutionProvider_CUDA(int)"/>
    public void AppendExecutionProvider_MIGraphX(int deviceId = 0) => throw NoProvider("MIGraphX");

    /// <inheritdoc cref="AppendExecutionProvider_CUDA(int)"/>
    public void AppendExecutionProvider_OpenVINO(string deviceId = "") =>
        throw NoProvider("OpenVINO");

    /// <inheritdoc cref="AppendExecutionProvider_CUDA(int)"/>
    public void AppendExecutionProvider_ROCm(int deviceId = 0) => throw NoProvider("ROCm");

    /// <inheritdoc cref="AppendExecutionProvider_CUDA(int)"/>
    public void AppendExecutionProvider_Tensorrt(int deviceId = 0) => throw NoProvider("TensorRT");

    /// <summary>Chooses a provider by name. Any but "CPU" fails. Options are hints.</summary>
    public void AppendExecutionProvider(
        string providerName, Dictionary<string, string>? providerOptions = null)
    {
        ThrowIfDisposed();
        if (providerName is not ("CPU" or CpuProvider))
        {
            throw NoProvider(providerName);
        }
    }

    private static OnnxRuntimeException NoProvider(string name) =>
        Errors.NotImplemented($"Orlop has no {name} provider; without one, it runs on the CPU");
}

/// <summary>Settings for the CUDA provider, which are kept as text.</summary>
public sealed class OrtCUDAProviderOptions : IDisposable
{
    private readonly Dictionary<string, string> _options = [];

    /// <summary>The settings, as "key=value;key=value".</summary>
    public string GetOptions() =>
        string.Join(';', _options.Select(option => $"{option.Key}={option.Value}"));

    /// <summary>Adds or replaces settings.</summary>
    public void UpdateOptions(Dictionary<string, string> providerOptions)
    {
        foreach ((string key, string value) in providerOptions)
        {
            _options[key] = value;
        }
    }

    /// <summary>There is nothing to free.</summary>
    public void Dispose()
    {
    }
}
