using Orlop.Interop;

namespace Orlop;

// Saving a session's model to OptimizedModelFilePath.
public partial class SessionOptions
{
    private const string DataFileKey = "session.optimized_model_external_initializers_file_name";
    private const string SmallestExternalKey =
        "session.optimized_model_external_initializers_min_size_in_bytes";

    private bool SavesModel => !string.IsNullOrEmpty(OptimizedModelFilePath);

    internal void SaveIfAsked(ModelHandle model)
    {
        if (!SavesModel)
        {
            return;
        }
        Native.Check(Native.orlop_save_options_create(out var saving));
        using (saving)
        {
            ChooseDataFile(saving);
            Native.Check(Native.orlop_model_save_with(model, saving, OptimizedModelFilePath));
        }
    }

    private static bool IsOrtPath(string path) => path.EndsWith(".ort", StringComparison.Ordinal);

    private void RefuseOrtFormat()
    {
        string? format = ConfigEntry("session.save_model_format");
        if (SavesModel && (format is null ? IsOrtPath(OptimizedModelFilePath) : format == "ORT"))
        {
            throw Errors.NotImplemented(
                $"Orlop does not write the .ort format; save '{OptimizedModelFilePath}' as .onnx");
        }
    }

    private void ChooseDataFile(SaveOptionsHandle saving)
    {
        if (ConfigEntry(DataFileKey) is not string file)
        {
            return;
        }
        Native.Check(Native.orlop_save_options_set_data_file(saving, file));
        Native.Check(Native.orlop_save_options_set_external_above(saving, 0));
        if (ConfigEntry(SmallestExternalKey) is string smallest)
        {
            ulong size = ulong.TryParse(smallest, out ulong parsed)
                ? parsed
                : throw Errors.Fail($"'{SmallestExternalKey}' is '{smallest}', which is no number");
            Native.Check(Native.orlop_save_options_set_smallest_external(saving, size));
        }
    }
}
