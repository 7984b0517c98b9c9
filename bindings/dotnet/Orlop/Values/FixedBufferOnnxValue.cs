using Orlop.Interop;

namespace Orlop;

/// <summary>A tensor that stays pinned, to serve many runs as an input or an output.</summary>
public sealed class FixedBufferOnnxValue : IDisposable, IOutput
{
    private FixedBufferOnnxValue(TensorHandle tensor, TensorBase? copied = null)
    {
        Value = OrtValue.Adopt(tensor);
        Copied = copied;
    }

    internal OrtValue Value { get; }

    /// <summary>A tensor that could not be pinned, and so must be given each result too.</summary>
    internal TensorBase? Copied { get; }

    /// <summary>Pins a dense, row-major tensor of numbers. Any other is copied.</summary>
    public static FixedBufferOnnxValue CreateFromTensor<T>(Tensor<T> value)
    {
        ArgumentNullException.ThrowIfNull(value);
        return new(value.ToTensorHandle(), value.IsPinnable ? null : value);
    }

    /// <summary>
    /// Pins memory, whose bytes are taken as elements of the given type. It knows its own size, so
    /// the last argument is not read.
    /// </summary>
    public static FixedBufferOnnxValue CreateFromMemory<T>(
        OrtMemoryInfo memoryInfo, Memory<T> memory, TensorElementType elementType, long[] shape,
        long bytesSize)
        where T : unmanaged
    {
        OrtMemoryInfo.RequireCpu(memoryInfo);
        if (elementType == TensorElementType.String)
        {
            throw new ArgumentException("strings have no fixed buffer", nameof(elementType));
        }
        return new(TensorHandle.Pin(elementType, shape, memory));
    }

    /// <summary>Unpins the memory.</summary>
    public void Dispose() => Value.Dispose();

    void IOutput.Receive(TensorHandle result, string name) => Receive(result, name);

    internal void Receive(TensorHandle result, string name)
    {
        Value.Receive(result, name);
        Copied?.Receive(result, name);
    }
}
