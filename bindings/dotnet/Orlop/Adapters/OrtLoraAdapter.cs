using Orlop.Interop;

namespace Orlop;

/// <summary>Low-rank changes to a model's weights, for <see cref="RunOptions"/>.</summary>
public abstract class OrtLoraAdapter : IDisposable
{
    private readonly AdapterHandle _handle;
    private bool _isDisposed;

    private protected OrtLoraAdapter(AdapterHandle handle) => _handle = handle;

    internal AdapterHandle Handle
    {
        get
        {
            ObjectDisposedException.ThrowIf(_isDisposed, this);
            return _handle;
        }
    }

    /// <summary>Loads an .onnx_adapter file, or anything that <see cref="Adapter"/> does.</summary>
    public static OrtLoraAdapter Create(string adapterPath, OrtAllocator? ortAllocator) =>
        new Adapter(adapterPath);

    /// <summary>Loads an adapter from bytes, which are not needed afterwards.</summary>
    public static OrtLoraAdapter Create(byte[] bytes, OrtAllocator? ortAllocator) =>
        new Adapter(bytes);

    /// <summary>Frees the adapter, once no options or runs use it.</summary>
    public void Dispose()
    {
        _isDisposed = true;
        _handle.Dispose();
        GC.SuppressFinalize(this);
    }
}
