using System.Globalization;
using Orlop.Interop;

namespace Orlop;

// Execution providers. The first that is appended is used. Asking for one that cannot run is an
// error, which programs catch in order to go on with the CPU.
public partial class SessionOptions
{
    internal const string CpuProvider = "CPUExecutionProvider";

    private bool _hasProvider;

    /// <summary>The first provider's device; null for the CPU.</summary>
    internal DeviceHandle? Device { get; private set; }

    /// <summary>New options, after <see cref="AppendExecutionProvider_CUDA(int)"/>.</summary>
    public static SessionOptions MakeSessionOptionWithCudaProvider(int deviceId = 0)
    {
        var options = new SessionOptions();
        options.AppendExecutionProvider_CUDA(deviceId);
        return options;
    }

    /// <inheritdoc cref="MakeSessionOptionWithCudaProvider(int)"/>
    public static SessionOptions MakeSessionOptionWithCudaProvider(
        OrtCUDAProviderOptions cudaProviderOptions)
    {
        var options = new SessionOptions();
        options.AppendExecutionProvider_CUDA(cudaProviderOptions);
        return options;
    }

    /// <summary>Chooses the CPU, which is the default. The argument is ignored.</summary>
    public void AppendExecutionProvider_CPU(int useArena = 1)
    {
        ThrowIfDisposed();
        _hasProvider = true;
    }

    /// <summary>
    /// Runs and trains on an NVIDIA GPU. Without one, it fails with NotImplemented, says what is
    /// missing, and leaves the options as they were.
    /// </summary>
    public void AppendExecutionProvider_CUDA(int deviceId = 0) =>
        Append(DeviceProvider.Cuda, Choosing(deviceId));

    /// <inheritdoc cref="AppendExecutionProvider_CUDA(int)"/>
    public void AppendExecutionProvider_CUDA(OrtCUDAProviderOptions cudaProviderOptions)
    {
        ArgumentNullException.ThrowIfNull(cudaProviderOptions);
        Append(DeviceProvider.Cuda, cudaProviderOptions.Options);
    }

    /// <summary>
    /// Runs and trains on an OpenCL device, of which GPUs come first. It fails as
    /// <see cref="AppendExecutionProvider_CUDA(int)"/> does.
    /// </summary>
    public void AppendExecutionProvider_OpenCL(int deviceId = 0) =>
        Append(DeviceProvider.OpenCL, Choosing(deviceId));

    /// <summary>Fails with NotImplemented, and leaves the options as they were.</summary>
    public void AppendExecutionProvider_DML(int deviceId = 0) => throw NoProvider("DML");

    /// <inheritdoc cref="AppendExecutionProvider_DML"/>
    public void AppendExecutionProvider_Dnnl(int useArena = 1) => throw NoProvider("Dnnl");

    /// <inheritdoc cref="AppendExecutionProvider_DML"/>
    public void AppendExecutionProvider_MIGraphX(int deviceId = 0) => throw NoProvider("MIGraphX");

    /// <inheritdoc cref="AppendExecutionProvider_DML"/>
    public void AppendExecutionProvider_OpenVINO(string deviceId = "") =>
        throw NoProvider("OpenVINO");

    /// <inheritdoc cref="AppendExecutionProvider_DML"/>
    public void AppendExecutionProvider_ROCm(int deviceId = 0) => throw NoProvider("ROCm");

    /// <inheritdoc cref="AppendExecutionProvider_DML"/>
    public void AppendExecutionProvider_Tensorrt(int deviceId = 0) => throw NoProvider("TensorRT");

    /// <summary>
    /// Chooses "CUDA", "OpenCL" or "CPU", with or without "ExecutionProvider". The first two take
    /// the settings of <see cref="OrtCUDAProviderOptions"/>.
    /// </summary>
    public void AppendExecutionProvider(
        string providerName, Dictionary<string, string>? providerOptions = null)
    {
        ThrowIfDisposed();
        if (providerName is "CPU" or CpuProvider)
        {
            AppendExecutionProvider_CPU();
            return;
        }
        DeviceProvider? provider = Array.Find(
            DeviceProvider.All,
            each => providerName == each.ShortName || providerName == each.Name);
        Append(provider ?? throw NoProvider(providerName), providerOptions ?? []);
    }

    private static Dictionary<string, string> Choosing(int deviceId) =>
        new() { ["device_id"] = deviceId.ToString(CultureInfo.InvariantCulture) };

    private static OnnxRuntimeException NoProvider(string name) =>
        Errors.NotImplemented($"Orlop has no {name} provider; it has CUDA, OpenCL and CPU");

    private void Append(DeviceProvider provider, Dictionary<string, string> options)
    {
        ThrowIfDisposed();
        DeviceHandle device = provider.Open(options);
        if (_hasProvider)
        {
            device.Dispose();
            return;
        }
        (Device, _hasProvider) = (Own(device), true);
    }
}
