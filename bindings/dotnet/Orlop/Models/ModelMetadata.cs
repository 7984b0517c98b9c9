using Orlop.Interop;

namespace Orlop;

/// <summary>What its author wrote about a model. What is absent is empty, or 0.</summary>
public sealed class ModelMetadata
{
    internal ModelMetadata(ModelHandle model)
    {
        using var lease = new Lease(model);
        ProducerName = Native.Text(Native.orlop_model_producer(model));
        GraphName = Native.Text(Native.orlop_model_graph_name(model));
        Domain = Native.Text(Native.orlop_model_domain(model));
        Description = Native.Text(Native.orlop_model_description(model));
        GraphDescription = Native.Text(Native.orlop_model_graph_description(model));
        Version = Native.orlop_model_version(model);
        for (nuint i = 0; i < Native.orlop_model_metadata_count(model); i++)
        {
            string key = Native.Text(Native.orlop_model_metadata(model, i, out nint value));
            CustomMetadataMap[key] = Native.Text(value);
        }
    }

    /// <summary>The program that wrote the model.</summary>
    public string ProducerName { get; }

    /// <summary>The name of its graph.</summary>
    public string GraphName { get; }

    /// <summary>The model's domain.</summary>
    public string Domain { get; }

    /// <summary>The model's doc string.</summary>
    public string Description { get; }

    /// <summary>Its graph's doc string.</summary>
    public string GraphDescription { get; }

    /// <summary>The model's own version.</summary>
    public long Version { get; }

    /// <summary>Its metadata entries.</summary>
    public Dictionary<string, string> CustomMetadataMap { get; } = [];
}
