using System.Runtime.InteropServices;
using static Orlop.Interop.Native;

namespace Orlop;

public sealed partial class Trainer
{
    /// <summary>The library polls this between operators, so it must never move.</summary>
    private readonly int[] _isCancelled = GC.AllocateArray<int>(1, pinned: true);
    private CancellationToken _cancellation;
    private volatile FitLoop? _loop;

    /// <summary>
    /// Where the next <see cref="Fit"/> starts: whole epochs so far, and samples so far in this
    /// one. Checkpoints hold it.
    /// </summary>
    public (long Epoch, long Offset) Position
    {
        get
        {
            lock (_handle)
            {
                orlop_trainer_position(_handle, out long epoch, out long offset);
                return (epoch, offset);
            }
        }
        set
        {
            if (value.Epoch < 0 || value.Offset < 0)
            {
                throw new ArgumentOutOfRangeException(nameof(value), "it must not be negative");
            }
            Call(() => orlop_trainer_set_position(_handle, value.Epoch, value.Offset));
        }
    }

    /// <summary>
    /// Takes steps until a limit is reached. An exception in a callback ends the loop and is thrown
    /// here. However the loop ends, the next call goes on from <see cref="Position"/>.
    /// </summary>
    /// <returns>The progress after each evaluation and after each epoch.</returns>
    /// <exception cref="OperationCanceledException">A step is whole or not taken.</exception>
    public IReadOnlyList<TrainingProgress> Fit(
        TrainingData data, FitOptions? options = null, CancellationToken cancellation = default)
    {
        ArgumentNullException.ThrowIfNull(data);
        lock (_handle)
        {
            if (_loop is not null)
            {
                throw new InvalidOperationException("a callback of Fit cannot call Fit");
            }
            options ??= new();
            using var loop = new FitLoop(data, options, PredictionNames.Count, cancellation);
            (_loop, _cancellation) = (loop, cancellation);
            try
            {
                using (cancellation.Register(() => Volatile.Write(ref _isCancelled[0], 1)))
                {
                    return loop.Run(_handle, Position.Epoch);
                }
            }
            finally
            {
                (_loop, _cancellation, _isCancelled[0]) = (null, default, 0);
            }
        }
    }

    /// <summary>
    /// Has the <see cref="Fit"/> that is under way, if any, return before its next batch. A
    /// callback or any other thread may call this.
    /// </summary>
    public void StopFit() => _loop?.Stop();

    [UnmanagedCallersOnly]
    private static unsafe int ReadFlag(nint flag) => Volatile.Read(ref *(int*)flag);
}
