using Orlop.Interop;
using static Orlop.Interop.Native;
using static Orlop.OrtTrainingBooleanParameter;
using static Orlop.OrtTrainingStringParameter;

namespace Orlop;

/// <summary>What goes to the log's folder. Without one, it writes nothing.</summary>
internal sealed class EventLog : IDisposable
{
    private readonly string _folder = "";
    private readonly MetricsHandle? _metrics;

    public EventLog(TrainingParameters parameters)
    {
        string path = parameters.GetTrainingParameter(ORT_TRAINING_LOG_PATH);
        if (path == "")
        {
            return;
        }
        _folder = Path.GetFullPath(path);
        MetricsFormats formats = parameters.GetTrainingParameter(ORT_TRAINING_USE_TENSORBOARD)
            ? MetricsFormats.JsonLines | MetricsFormats.TensorBoard
            : MetricsFormats.JsonLines;
        Check(orlop_metrics_open(_folder, formats, out _metrics));
    }

    public unsafe void Write(string series, long step, params (string Name, double Value)[] numbers)
    {
        if (_metrics is not null)
        {
            using var names = new Utf8Array(numbers.Select(number => number.Name));
            double[] values = [.. numbers.Select(number => number.Value)];
            Check(orlop_metrics_write(_metrics, series, step, names.Pointer, values, names.Count));
        }
    }

    public void Save(ProfileHandle profile) =>
        Check(orlop_profile_save(profile, Path.Combine(_folder, "profile.json")));

    public void Dispose() => _metrics?.Dispose();
}
