using System.Globalization;
using Orlop.Interop;

namespace Orlop;

/// <summary>An execution provider that runs on one kind of device.</summary>
internal sealed unsafe record DeviceProvider(string ShortName, string Kind)
{
    public static readonly DeviceProvider Cuda = new("CUDA", "cuda");
    public static readonly DeviceProvider OpenCL = new("OpenCL", "opencl");

    /// <summary>In the order of preference.</summary>
    public static readonly DeviceProvider[] All = [Cuda, OpenCL];

    public string Name => $"{ShortName}ExecutionProvider";

    public bool CanRun()
    {
        nint absence = Native.orlop_device_count(Kind, out _);
        Native.orlop_status_free(absence);
        return absence == 0;
    }

    /// <summary>Fails with NotImplemented, and says what is missing, if it cannot run.</summary>
    public DeviceHandle Open(IReadOnlyDictionary<string, string> options)
    {
        CheckOptions(options);
        nuint Number(string key) =>
            nuint.Parse(options.GetValueOrDefault(key, "0"), CultureInfo.InvariantCulture);

        nuint limit = Number("gpu_mem_limit");
        var settings = new DeviceOptions
        {
            Size = (nuint)sizeof(DeviceOptions),
            MemoryLimit = limit == nuint.MaxValue ? 0 : limit,
            AllowsTf32 = options.GetValueOrDefault("use_tf32") is "1" or "true" or "True" ? 1 : 0,
        };
        string name = $"{Kind}:{Number("device_id")}";
        Native.Check(
            Native.orlop_device_open(name, in settings, out DeviceHandle device),
            ErrorCode.NotImplemented);
        return device;
    }

    /// <summary>
    /// Has the library's ONNX Runtime interface check the options, so C and C# accept the same.
    /// </summary>
    private static void CheckOptions(IReadOnlyDictionary<string, string> options)
    {
        // The slots of OrtApi's Create-, Update- and ReleaseCUDAProviderOptions.
        const int CreateSlot = 205, UpdateSlot = 206, ReleaseSlot = 208;
        const uint FirstVersionWithThem = 11;
        var getApi = *(delegate* unmanaged<uint, nint*>*)Native.orlop_ort_api_base();
        nint* slots = getApi(FirstVersionWithThem);
        var create = (delegate* unmanaged<nint*, nint>)slots[CreateSlot];
        var update = (delegate* unmanaged<nint, nint*, nint*, nuint, nint>)slots[UpdateSlot];
        var release = (delegate* unmanaged<nint, void>)slots[ReleaseSlot];

        using var keys = new Utf8Array(options.Keys);
        using var values = new Utf8Array(options.Values);
        nint trial;
        Native.Check(create(&trial));
        nint status = update(trial, keys.Pointer, values.Pointer, keys.Count);
        release(trial);
        Native.Check(status);
    }
}
