using Orlop.Interop;
using static Orlop.Interop.Native;

namespace Orlop;

/// <summary>Writes a trainer's model for inference. With no names, it keeps its outputs.</summary>
internal static unsafe class Exporter
{
    public static byte[] ToBytes(TrainerHandle trainer, IEnumerable<string>? outputNames)
    {
        using var names = new Utf8Array(outputNames ?? []);
        Check(orlop_trainer_export(trainer, names.Pointer, names.Count, out ModelHandle model));
        using (model)
        {
            Check(orlop_model_save_buffer(model, out nint bytes, out nuint size));
            return TakeBytes(bytes, size);
        }
    }

    public static void ToFile(
        TrainerHandle trainer, IEnumerable<string>? outputNames, string path,
        ExternalData? external)
    {
        ArgumentNullException.ThrowIfNull(path);
        using var names = new Utf8Array(outputNames ?? []);
        using SaveOptionsHandle options = external?.ToNative() ?? new();
        Check(orlop_trainer_export_file(trainer, names.Pointer, names.Count, options, path));
    }

    public static void ToStreams(
        TrainerHandle trainer, IEnumerable<string>? outputNames, Stream model, Stream? data,
        ExternalData external)
    {
        using var names = new Utf8Array(outputNames ?? []);
        using SaveOptionsHandle options = external.ToNative();
        StreamSink.Write(
            model,
            user => orlop_trainer_export_stream(
                trainer, names.Pointer, names.Count, options, StreamSink.Callback, user),
            data);
    }
}
