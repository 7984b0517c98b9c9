using Orlop.Interop;

namespace Orlop;

/// <summary>Loads models, with the weights and operators that the options supply.</summary>
internal static unsafe class ModelLoader
{
    public static ModelHandle Load(string path, SessionOptions? options)
    {
        ArgumentNullException.ThrowIfNull(path);
        using LoadOptionsHandle loading = options?.ToLoadOptions() ?? new();
        if (options != null)
        {
            // The configured folder is for models in memory; a file has its own.
            Native.Check(Native.orlop_load_options_set_data_folder(loading, null));
        }
        Native.Check(Native.orlop_model_load_with(path, loading, out var model));
        return model;
    }

    /// <summary>The bytes are copied.</summary>
    public static ModelHandle Load(ReadOnlySpan<byte> bytes, SessionOptions? options)
    {
        using LoadOptionsHandle loading = options?.ToLoadOptions() ?? new();
        fixed (byte* start = bytes)
        {
            Native.Check(Native.orlop_model_load_buffer_with(
                start, (nuint)bytes.Length, loading, out var model));
            return model;
        }
    }

    public static ModelHandle Load(Stream stream, SessionOptions? options)
    {
        using LoadOptionsHandle loading = options?.ToLoadOptions() ?? new();
        using var bytes = NativeBuffer.Read(stream);
        Native.Check(Native.orlop_model_borrow_buffer_with(
            bytes.Pointer, bytes.Size, Loan.Release, bytes.Lend(), loading, out var model));
        return model;
    }
}
