using System.Runtime.InteropServices;

namespace Orlop.Interop;

/// <summary>
/// One reference to an object of the library. A call keeps it alive, so disposing of it from
/// another thread is safe. A handle that was never filled stands for NULL.
/// </summary>
internal abstract class NativeHandle() : SafeHandle(0, ownsHandle: true)
{
    public override bool IsInvalid => handle == 0;

    protected abstract void Release(nint pointer);

    protected override bool ReleaseHandle()
    {
        Release(handle);
        return true;
    }
}
