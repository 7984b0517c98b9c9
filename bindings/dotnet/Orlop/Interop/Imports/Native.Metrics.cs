using System.Runtime.InteropServices;

namespace Orlop.Interop;

[Flags]
internal enum MetricsFormats
{
    JsonLines = 1,
    TensorBoard = 2,
}

internal static unsafe partial class Native
{
    [DllImport(Library)]
    public static extern nint orlop_metrics_open(
        Utf8String folder, MetricsFormats formats, out MetricsHandle metrics);

    [DllImport(Library)]
    public static extern nint orlop_metrics_write(
        MetricsHandle metrics, Utf8String series, long step, nint* names, double[] values,
        nuint count);

    [DllImport(Library)]
    public static extern void orlop_metrics_release(nint metrics);
}
