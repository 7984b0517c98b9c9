using System.Runtime.InteropServices;

namespace Orlop.Interop;

/// <summary>Memory that the library borrows until it calls an orlop_release_fn.</summary>
internal static unsafe class Loan
{
    public static delegate* unmanaged<nint, void> Release => &OnRelease;

    /// <summary>The context for <see cref="Release"/>, which disposes of the keeper.</summary>
    public static nint Begin(IDisposable keeper) => GCHandle.ToIntPtr(GCHandle.Alloc(keeper));

    public static void End(nint context)
    {
        GCHandle root = GCHandle.FromIntPtr(context);
        var keeper = (IDisposable)root.Target!;
        root.Free();
        keeper.Dispose();
    }

    [UnmanagedCallersOnly]
    private static void OnRelease(nint context)
    {
        try
        {
            End(context);
        }
        catch (Exception error) // A user's MemoryManager may throw, and no caller could catch it.
        {
            OrtEnv.Warn($"memory could not be unpinned: {error.Message}");
        }
    }
}
