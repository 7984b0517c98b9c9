namespace Orlop;

/// <summary>What one batch gave. Despite the event's name, nothing has failed.</summary>
public sealed class ErrorFunctionArgs : EventArgs
{
    internal ErrorFunctionArgs(List<DisposableNamedOnnxValue> values, bool isTesting) =>
        (Values, IsTesting) = (values, isTesting);

    /// <summary>
    /// The labels, the predictions and the batch's mean loss. They are valid only during the call.
    /// </summary>
    public List<DisposableNamedOnnxValue> Values { get; }

    /// <summary>Whether the batch was one of testing data.</summary>
    public bool IsTesting { get; }

    /// <summary>The one of <see cref="Values"/> with this name, or null.</summary>
    public DisposableNamedOnnxValue? Find(string name) => Values.Find(value => value.Name == name);
}
