using System.Runtime.InteropServices;
using Orlop.Interop;
using static Orlop.Interop.Native;

namespace Orlop;

/// <summary>
/// The checkpoint among ONNX Runtime's training artifacts: parameters, the optimizer's state, and
/// properties. A <see cref="TrainingSession"/> changes it in place, and keeps its own reference.
/// </summary>
public unsafe class CheckpointState : SafeHandle
{
    private CheckpointState(nint state)
        : base(0, ownsHandle: true) => SetHandle(state);

    /// <inheritdoc/>
    public override bool IsInvalid => handle == 0;

    /// <summary>A state and all of its sessions are used by one thread at a time.</summary>
    internal object Gate { get; } = new();

    /// <summary>Reads a checkpoint's file, or the folder of a release before 1.16.</summary>
    public static CheckpointState LoadCheckpoint(string checkpointPath)
    {
        ArgumentNullException.ThrowIfNull(checkpointPath);
        Check(orlop_ort_state_load(checkpointPath, out nint state), ErrorCode.Fail);
        return new(state);
    }

    /// <summary>Reads a checkpoint from bytes, which are not needed afterwards.</summary>
    public static CheckpointState LoadCheckpoint(ReadOnlySpan<byte> checkpoint)
    {
        fixed (byte* bytes = checkpoint)
        {
            return Load(bytes, (nuint)checkpoint.Length);
        }
    }

    /// <summary>Reads a checkpoint from the rest of a stream.</summary>
    public static CheckpointState LoadCheckpoint(Stream checkpoint)
    {
        using var bytes = NativeBuffer.Read(checkpoint);
        return Load(bytes.Pointer, bytes.Size);
    }

    /// <summary>Writes a file, and a data file beside it if that would exceed 2 GB.</summary>
    public static void SaveCheckpoint(
        CheckpointState state, string checkpointPath, bool includeOptimizerState = false)
    {
        ArgumentNullException.ThrowIfNull(state);
        ArgumentNullException.ThrowIfNull(checkpointPath);
        CheckpointContents contents = Contents(includeOptimizerState);
        lock (state.Gate)
        {
            Check(orlop_ort_state_save(state, contents, checkpointPath), ErrorCode.Fail);
        }
    }

    /// <summary>Returns a checkpoint's bytes. Its format holds at most 2 GB.</summary>
    public static byte[] SaveCheckpoint(CheckpointState state, bool includeOptimizerState = false)
    {
        (nint bytes, nuint size) = Serialize(state, includeOptimizerState);
        return TakeBytes(bytes, size);
    }

    /// <summary>Writes a checkpoint of at most 2 GB to a stream.</summary>
    public static void SaveCheckpoint(
        CheckpointState state, Stream stream, bool includeOptimizerState = false)
    {
        ArgumentNullException.ThrowIfNull(stream);
        (nint bytes, nuint size) = Serialize(state, includeOptimizerState);
        StreamSink.WriteAndFree(stream, bytes, size);
    }

    /// <summary>Adds a property, or replaces the one of that name.</summary>
    public void AddProperty(string propertyName, long propertyValue) =>
        AddProperty(propertyName, PropertyValues.FromNumber(propertyValue));

    /// <inheritdoc cref="AddProperty(string, long)"/>
    public void AddProperty(string propertyName, float propertyValue) =>
        AddProperty(propertyName, PropertyValues.FromNumber(propertyValue));

    /// <inheritdoc cref="AddProperty(string, long)"/>
    public void AddProperty(string propertyName, string propertyValue) =>
        AddProperty(propertyName, PropertyValues.FromText(propertyValue));

    /// <summary>A long, a float or a string. It is an error if there is no such property.</summary>
    public object GetProperty(string propertyName)
    {
        ArgumentNullException.ThrowIfNull(propertyName);
        lock (Gate)
        {
            using var lease = new Lease(this);
            nint tensor = orlop_ort_state_property(this, propertyName);
            return tensor != 0
                ? PropertyValues.ToObject(tensor)
                : throw new OnnxRuntimeException(
                    ErrorCode.RuntimeException, $"the checkpoint has no property '{propertyName}'");
        }
    }

    /// <summary>Replaces a parameter with a copy of a tensor of its type and shape.</summary>
    public void UpdateParameter(string parameterName, OrtValue parameter)
    {
        ArgumentNullException.ThrowIfNull(parameter);
        if (!parameter.IsTensor)
        {
            throw new ArgumentException("a parameter must be a tensor", nameof(parameter));
        }
        lock (Gate)
        {
            Check(
                orlop_ort_state_write_parameter(this, parameterName, parameter.Tensor),
                ErrorCode.RuntimeException);
        }
    }

    /// <summary>A copy of a parameter.</summary>
    public OrtValue GetParameter(string parameterName)
    {
        lock (Gate)
        {
            Check(orlop_ort_state_read_parameter(this, parameterName, out TensorHandle tensor));
            return OrtValue.Adopt(tensor);
        }
    }

    /// <inheritdoc/>
    protected override bool ReleaseHandle()
    {
        lock (Gate)
        {
            orlop_ort_state_release(handle);
        }
        return true;
    }

    private static CheckpointState Load(byte* bytes, nuint size)
    {
        Check(orlop_ort_state_load_buffer(bytes, size, out nint state), ErrorCode.Fail);
        return new(state);
    }

    private static CheckpointContents Contents(bool includeOptimizerState) =>
        includeOptimizerState ? CheckpointContents.Default : CheckpointContents.WeightsOnly;

    private static (nint Bytes, nuint Size) Serialize(
        CheckpointState state, bool includeOptimizerState)
    {
        ArgumentNullException.ThrowIfNull(state);
        CheckpointContents contents = Contents(includeOptimizerState);
        lock (state.Gate)
        {
            Check(
                orlop_ort_state_save_buffer(state, contents, out nint bytes, out nuint size),
                ErrorCode.Fail);
            return (bytes, size);
        }
    }

    private void AddProperty(string name, TensorHandle owned)
    {
        using (owned)
        {
            lock (Gate)
            {
                Check(orlop_ort_state_set_property(this, name, owned));
            }
        }
    }
}
