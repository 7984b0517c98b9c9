using Orlop.Interop;
using static Orlop.Interop.Native;

namespace Orlop;

/// <summary>Which of an exported model's tensors go in a data file of their own.</summary>
public sealed class ExternalData
{
    /// <summary>Only a model of more bytes than this gets a data file; 0 by default.</summary>
    public long Above { get; set; }

    /// <summary>Tensors of fewer bytes stay in the model.</summary>
    public long SmallestTensor { get; set; } = 1024;

    /// <summary>
    /// The data file's path from the model's folder. By default, it is the model's file name with
    /// ".data" added, or "model.onnx.data" for a stream.
    /// </summary>
    public string? FileName { get; set; }

    /// <summary>For a model that is all in one piece, whatever its size.</summary>
    internal static ExternalData Never => new() { Above = long.MaxValue };

    internal SaveOptionsHandle ToNative()
    {
        if (Above < 0 || SmallestTensor < 0)
        {
            throw new ArgumentException("Above and SmallestTensor must not be negative");
        }
        Check(orlop_save_options_create(out SaveOptionsHandle options));
        try
        {
            Check(orlop_save_options_set_external_above(options, (ulong)Above));
            Check(orlop_save_options_set_smallest_external(options, (ulong)SmallestTensor));
            if (FileName is not null)
            {
                Check(orlop_save_options_set_data_file(options, FileName));
            }
            return options;
        }
        catch
        {
            options.Dispose();
            throw;
        }
    }
}
