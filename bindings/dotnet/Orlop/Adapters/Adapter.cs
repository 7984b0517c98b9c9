using Orlop.Interop;

namespace Orlop;

/// <summary>
/// An adapter in the format of PEFT, kohya, diffusers or ONNX Runtime. It is tied to no model, and
/// any number of threads may use it.
/// </summary>
public sealed unsafe class Adapter : OrtLoraAdapter
{
    /// <summary>Loads a PEFT folder, a safetensors file or an .onnx_adapter file.</summary>
    public Adapter(string path, AdapterOptions? options = null)
        : base(Load(path, options))
    {
    }

    /// <summary>Loads the bytes of a file of weights, which are not needed afterwards.</summary>
    public Adapter(ReadOnlySpan<byte> weights, AdapterOptions? options = null)
        : base(Load(weights, options))
    {
    }

    /// <summary>Takes over the reference.</summary>
    internal Adapter(AdapterHandle handle)
        : base(handle)
    {
    }

    /// <summary>Writes PEFT's two files into a folder, which is made if need be.</summary>
    public void Save(string folder)
    {
        ArgumentNullException.ThrowIfNull(folder);
        Native.Check(Native.orlop_adapter_save(Handle, folder));
    }

    /// <summary>What adapter_model.safetensors and adapter_config.json would hold.</summary>
    public (byte[] Weights, string Config) ToBytes()
    {
        Native.Check(Native.orlop_adapter_save_buffer(
            Handle, out nint weights, out nuint size, out nint config));
        string json = Native.TakeText(config);
        return (Native.TakeBytes(weights, size), json);
    }

    private static AdapterHandle Load(string path, AdapterOptions? options)
    {
        ArgumentNullException.ThrowIfNull(path);
        using AdapterOptionsHandle loading = options?.ToNative() ?? new();
        Native.Check(Native.orlop_adapter_load(path, loading, out var adapter));
        return adapter;
    }

    private static AdapterHandle Load(ReadOnlySpan<byte> weights, AdapterOptions? options)
    {
        using AdapterOptionsHandle loading = options?.ToNative() ?? new();
        fixed (byte* start = weights)
        {
            Native.Check(Native.orlop_adapter_load_buffer(
                start, (nuint)weights.Length, loading, out var adapter));
            return adapter;
        }
    }
}
