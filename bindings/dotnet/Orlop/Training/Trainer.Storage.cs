using Orlop.Interop;
using static Orlop.Interop.Native;

namespace Orlop;

/// <summary>What of a trainer's checkpoint is saved or loaded.</summary>
[Flags]
public enum CheckpointContents
{
    /// <summary>All that training needs to go on with the same bits.</summary>
    Default = 0,

    /// <summary>For saving: also the weights that do not train.</summary>
    WithFrozen = 1,

    /// <summary>
    /// Only weights, statistics and properties. For loading, the optimizer may then differ, and the
    /// file may be plain safetensors.
    /// </summary>
    WeightsOnly = 2,
}

public sealed unsafe partial class Trainer
{
    /// <summary>The model's own graph with the current weights, for inference.</summary>
    /// <param name="outputNames">
    /// Any values, in place of the model's outputs. What they do not need is left out.
    /// </param>
    public byte[] Export(IEnumerable<string>? outputNames = null) =>
        Read(() => Exporter.ToBytes(_handle, outputNames));

    /// <summary>
    /// Writes the model for inference to a file, which appears whole or not at all. Without
    /// <paramref name="externalData"/>, it gets a data file only above 2 GB.
    /// </summary>
    public void Export(
        string path, IEnumerable<string>? outputNames = null, ExternalData? externalData = null)
    {
        lock (_handle)
        {
            Exporter.ToFile(_handle, outputNames, path, externalData);
        }
    }

    /// <summary>
    /// Writes the model for inference to a stream, with no copy of the weights in memory. Above 2
    /// GB, only Orlop can read it. The stream must not use the trainer.
    /// </summary>
    public void Export(Stream model, IEnumerable<string>? outputNames = null)
    {
        lock (_handle)
        {
            Exporter.ToStreams(_handle, outputNames, model, null, ExternalData.Never);
        }
    }

    /// <summary>
    /// Writes the model for inference to one stream, and its data file to another.
    /// </summary>
    public void Export(
        Stream model, Stream data, IEnumerable<string>? outputNames = null,
        ExternalData? externalData = null)
    {
        ArgumentNullException.ThrowIfNull(data);
        lock (_handle)
        {
            Exporter.ToStreams(_handle, outputNames, model, data, externalData ?? new());
        }
    }

    /// <summary>A checkpoint, which is a safetensors file.</summary>
    public byte[] Save(CheckpointContents contents = default)
    {
        lock (_handle)
        {
            Check(orlop_trainer_save_buffer(_handle, contents, out nint bytes, out nuint size));
            return TakeBytes(bytes, size);
        }
    }

    /// <summary>Writes a checkpoint. A save that fails leaves the previous file whole.</summary>
    public void Save(string path, CheckpointContents contents = default) =>
        Call(() => orlop_trainer_save(_handle, contents, path));

    /// <summary>Writes a checkpoint, which is first made in memory, to a stream.</summary>
    public void Save(Stream stream, CheckpointContents contents = default)
    {
        ArgumentNullException.ThrowIfNull(stream);
        lock (_handle)
        {
            Check(orlop_trainer_save_buffer(_handle, contents, out nint bytes, out nuint size));
            StreamSink.WriteAndFree(stream, bytes, size);
        }
    }

    /// <summary>Restores all of a checkpoint, or nothing if that fails.</summary>
    public void Load(string path, CheckpointContents contents = default) =>
        Call(() => orlop_trainer_load(_handle, contents, path));

    /// <inheritdoc cref="Load(string, CheckpointContents)"/>
    public void Load(ReadOnlySpan<byte> checkpoint, CheckpointContents contents = default)
    {
        lock (_handle)
        {
            fixed (byte* bytes = checkpoint)
            {
                nuint size = (nuint)checkpoint.Length;
                Check(orlop_trainer_load_buffer(_handle, contents, bytes, size));
            }
        }
    }

    /// <inheritdoc cref="Load(string, CheckpointContents)"/>
    public void Load(Stream checkpoint, CheckpointContents contents = default)
    {
        using var bytes = NativeBuffer.Read(checkpoint);
        Call(() => orlop_trainer_load_buffer(_handle, contents, bytes.Pointer, bytes.Size));
    }
}
