using Orlop.Interop;

namespace Orlop;

/// <summary>Loading and saving models.</summary>
internal static unsafe class Models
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

    public static byte[] ToBytes(ModelHandle model)
    {
        Native.Check(Native.orlop_model_save_buffer(model, out nint bytes, out nuint size));
        return Native.TakeBytes(bytes, size);
    }

    /// <summary>Above 2 GB, the weights go in a data file beside the model.</summary>
    public static void Save(ModelHandle model, string path)
    {
        ArgumentNullException.ThrowIfNull(path);
        Native.Check(Native.orlop_model_save(model, path));
    }

    /// <summary>The weights are included, whatever their size.</summary>
    public static void Save(ModelHandle model, Stream stream)
    {
        Native.Check(Native.orlop_save_options_create(out var saving));
        using (saving)
        {
            Native.Check(Native.orlop_save_options_set_external_above(saving, ulong.MaxValue));
            StreamSink.Write(
                stream,
                user => Native.orlop_model_save_stream(model, saving, StreamSink.Callback, user));
        }
    }
}
