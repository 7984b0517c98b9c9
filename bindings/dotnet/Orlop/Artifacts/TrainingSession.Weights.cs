using Orlop.Interop;
using static Orlop.Interop.Native;

namespace Orlop;

public unsafe partial class TrainingSession
{
    /// <summary>ORLOP_FLAT_ORT_STATE: all parameters, in the training graph's order.</summary>
    private const FlatKind WholeState = (FlatKind)4;

    /// <summary>A copy of the parameters, as one vector of floats.</summary>
    public OrtValue ToBuffer(bool onlyTrainable) => Artifacts.Use(trainer =>
    {
        FlatKind which = onlyTrainable ? FlatKind.Parameters : WholeState;
        nuint count = orlop_trainer_flat_count(trainer, which);
        using var buffer = TensorHandle.Create(TensorElementType.Float, [(long)count]);
        void* elements = (void*)orlop_tensor_mutable_data(buffer);
        Check(orlop_trainer_read_flat(trainer, which, elements, count));
        return OrtValue.Adopt(buffer.Retain());
    });

    /// <summary>Replaces what <see cref="ToBuffer"/> copies, in a nominal checkpoint too.</summary>
    public void FromBuffer(OrtValue ortValue, bool onlyTrainable) => Artifacts.Do(trainer =>
    {
        ArgumentNullException.ThrowIfNull(ortValue);
        FlatKind which = onlyTrainable ? FlatKind.Parameters : WholeState;
        nuint count = orlop_trainer_flat_count(trainer, which);
        using TensorHandle buffer = ortValue.Tensor.Retain();
        if (buffer.ElementType != TensorElementType.Float || buffer.Count != (long)count)
        {
            throw new ArgumentException(
                $"the buffer is {buffer}, but must have {count} floats", nameof(ortValue));
        }
        Check(orlop_trainer_write_flat(trainer, which, (void*)orlop_tensor_data(buffer), count));
    });
}
