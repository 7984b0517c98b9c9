using System.Runtime.InteropServices;

namespace Orlop.Interop;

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
