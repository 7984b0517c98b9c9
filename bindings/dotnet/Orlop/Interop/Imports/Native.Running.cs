using System.Runtime.InteropServices;

namespace Orlop.Interop;

internal static unsafe partial class Native
{
    [DllImport(Library)]
    public static extern nint orlop_session_options_create(out SessionOptionsHandle options);

    [DllImport(Library)]
    public static extern void orlop_session_options_release(nint options);

    [DllImport(Library)]
    public static extern nint orlop_session_options_set_threads(
        SessionOptionsHandle options, int threads);

    [DllImport(Library)]
    public static extern nint orlop_session_options_disable_rewrite(
        SessionOptionsHandle options, Utf8String name);

    [DllImport(Library)]
    public static extern nint orlop_session_options_set_memory_limit(
        SessionOptionsHandle options, nuint bytes);

    [DllImport(Library)]
    public static extern nint orlop_session_options_set_thread_pool(
        SessionOptionsHandle options, ThreadPoolHandle pool);

    [DllImport(Library)]
    public static extern nint orlop_session_options_set_profile(
        SessionOptionsHandle options, ProfileHandle profile);

    [DllImport(Library)]
    public static extern nint orlop_thread_pool_create(int threads, out ThreadPoolHandle pool);

    [DllImport(Library)]
    public static extern void orlop_thread_pool_release(nint pool);

    [DllImport(Library)]
    public static extern nint orlop_profile_create(out ProfileHandle profile);

    [DllImport(Library)]
    public static extern void orlop_profile_release(nint profile);

    [DllImport(Library)]
    public static extern ulong orlop_profile_start_time(ProfileHandle profile);

    [DllImport(Library)]
    public static extern void orlop_profile_stop(ProfileHandle profile);

    [DllImport(Library)]
    public static extern nint orlop_profile_save(ProfileHandle profile, Utf8String path);

    [DllImport(Library)]
    public static extern nint orlop_session_create(
        ModelHandle model, SessionOptionsHandle options, out SessionHandle session);

    [DllImport(Library)]
    public static extern void orlop_session_release(nint session);

    [DllImport(Library)]
    public static extern nint orlop_session_memory_usage(
        SessionHandle session, ref MemoryUsage usage);

    [DllImport(Library)]
    public static extern void orlop_session_trim(SessionHandle session);

    [DllImport(Library)]
    public static extern nint orlop_session_run_with(
        SessionHandle session, RunOptionsHandle options, nint* inputNames, nint* inputs,
        nuint inputCount, nint* outputNames, nint* outputs, nuint outputCount);

    [DllImport(Library)]
    public static extern nint orlop_run_options_create(out RunOptionsHandle options);

    [DllImport(Library)]
    public static extern void orlop_run_options_release(nint options);

    [DllImport(Library)]
    public static extern nint orlop_run_options_add_adapter(
        RunOptionsHandle options, nint adapter, double scale);

    [DllImport(Library)]
    public static extern void orlop_run_options_cancel(RunOptionsHandle options, int cancelled);

    [DllImport(Library)]
    public static extern nint orlop_run_options_set_timeout(
        RunOptionsHandle options, double seconds);
}
