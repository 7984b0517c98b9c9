using System.Runtime.InteropServices;

namespace Orlop.Interop;

/// <summary>Keeps a handle open within a scope that reads what is borrowed from it.</summary>
internal readonly ref struct Lease
{
    private readonly SafeHandle _handle;

    public Lease(SafeHandle handle)
    {
        bool added = false;
        handle.DangerousAddRef(ref added);
        _handle = handle;
    }

    public nint Pointer => _handle.DangerousGetHandle();

    public void Dispose() => _handle.DangerousRelease();
}

/// <summary>Keeps a handle open beyond any scope, even if its owner disposes of it.</summary>
internal sealed class SharedHandle : NativeHandle
{
    private readonly SafeHandle _original;

    public SharedHandle(SafeHandle original)
    {
        bool added = false;
        original.DangerousAddRef(ref added);
        _original = original;
        SetHandle(original.DangerousGetHandle());
    }

    protected override void Release(nint pointer) => _original.DangerousRelease();
}
