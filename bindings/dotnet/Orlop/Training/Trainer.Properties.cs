using Orlop.Interop;
using static Orlop.Interop.Native;

namespace Orlop;

public sealed partial class Trainer
{
    /// <summary>Your own values, which checkpoints carry. Loading one replaces them all.</summary>
    public IReadOnlyList<string> PropertyNames =>
        Read(() => _handle.Texts(orlop_trainer_property_count, orlop_trainer_property_name));

    /// <summary>A long, float, double, string or <see cref="OrtValue"/>; null if absent.</summary>
    public object? GetProperty(string name)
    {
        ArgumentNullException.ThrowIfNull(name);
        lock (_handle)
        {
            nint tensor = orlop_trainer_property(_handle, name);
            return tensor == 0 ? null : PropertyValues.ToObject(tensor);
        }
    }

    /// <summary>Adds a property, or replaces the one of that name.</summary>
    public void SetProperty(string name, long value) =>
        SetProperty(name, PropertyValues.FromNumber(value));

    /// <inheritdoc cref="SetProperty(string, long)"/>
    public void SetProperty(string name, double value) =>
        SetProperty(name, PropertyValues.FromNumber(value));

    /// <inheritdoc cref="SetProperty(string, long)"/>
    public void SetProperty(string name, string value) =>
        SetProperty(name, PropertyValues.FromText(value));

    /// <summary>Adds or replaces a property with a copy of a tensor of numbers.</summary>
    public void SetProperty(string name, OrtValue value)
    {
        ArgumentNullException.ThrowIfNull(value);
        SetProperty(name, value.Tensor.Retain());
    }

    /// <summary>Removes a property, if there is one of that name.</summary>
    public void RemoveProperty(string name) => SetProperty(name, new TensorHandle());

    private void SetProperty(string name, TensorHandle owned)
    {
        using (owned)
        {
            Call(() => orlop_trainer_set_property(_handle, name, owned));
        }
    }
}
