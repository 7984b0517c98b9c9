namespace Orlop;

// Exporting, from a session on artifacts or from one that trains by events.
public partial class TrainingSession
{
    /// <summary>
    /// Writes what these outputs need of the eval graph or the plain model, with the current
    /// parameters.
    /// </summary>
    public void ExportModelForInferencing(
        string inferenceModelPath, IReadOnlyCollection<string> graphOutputNames)
    {
        RequireNames(graphOutputNames);
        if (TrainsByEvents)
        {
            Trainer.Export(inferenceModelPath, graphOutputNames);
            return;
        }
        Artifacts.Do(
            trainer => Exporter.ToFile(trainer, graphOutputNames, inferenceModelPath, null));
    }

    /// <summary>Returns the bytes of a model for inference that has these outputs.</summary>
    public byte[] ExportModelForInferencing(IReadOnlyCollection<string> graphOutputNames)
    {
        RequireNames(graphOutputNames);
        return TrainsByEvents
            ? Trainer.Export(graphOutputNames)
            : Artifacts.Use(trainer => Exporter.ToBytes(trainer, graphOutputNames));
    }

    /// <summary>Writes a model for inference. Above 2 GB, only Orlop can read it.</summary>
    public void ExportModelForInferencing(
        Stream inferenceModel, IReadOnlyCollection<string> graphOutputNames)
    {
        RequireNames(graphOutputNames);
        if (TrainsByEvents)
        {
            Trainer.Export(inferenceModel, graphOutputNames);
            return;
        }
        Artifacts.Do(trainer => Exporter.ToStreams(
            trainer, graphOutputNames, inferenceModel, null, ExternalData.Never));
    }

    private static void RequireNames(IReadOnlyCollection<string> graphOutputNames)
    {
        ArgumentNullException.ThrowIfNull(graphOutputNames);
        if (graphOutputNames.Count == 0 || graphOutputNames.Any(string.IsNullOrEmpty))
        {
            throw Errors.InvalidArgument("an export needs outputs, each with a name");
        }
    }
}
