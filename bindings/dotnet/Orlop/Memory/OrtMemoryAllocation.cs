using System.Runtime.InteropServices;
using Orlop.Interop;

namespace Orlop;

/// <summary>Native memory from an allocator. A binding keeps it for as long as it needs.</summary>
public sealed unsafe class OrtMemoryAllocation : SafeHandle
{
    internal OrtMemoryAllocation(OrtMemoryInfo info, uint size)
        : base(0, ownsHandle: true)
    {
        Info = info;
        Size = size;
        SetHandle((nint)NativeMemory.AllocZeroed(size));
    }

    /// <summary>The kind of memory.</summary>
    public OrtMemoryInfo Info { get; }

    /// <summary>Its size in bytes.</summary>
    public uint Size { get; }

    /// <inheritdoc/>
    public override bool IsInvalid => handle == 0;

    internal OrtValue ToValue(TensorElementType type, long[] shape) =>
        OrtValue.Adopt(
            TensorHandle.Borrow(type, shape, (void*)handle, Size, new SharedHandle(this)));

    /// <inheritdoc/>
    protected override bool ReleaseHandle()
    {
        NativeMemory.Free((void*)handle);
        return true;
    }
}
