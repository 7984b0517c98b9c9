using Orlop.Interop;
using static Orlop.Interop.Native;

namespace Orlop;

public sealed partial class Trainer
{
    /// <summary>What a step on this batch would need. It does not take the step.</summary>
    public MemoryPlan PlanMemory(Batch batch)
    {
        ArgumentNullException.ThrowIfNull(batch);
        using BatchHandle native = batch.ToNative();
        MemoryPlan plan = MemoryPlan.Blank;
        Call(() => orlop_trainer_plan_memory(_handle, native, ref plan));
        return plan;
    }

    /// <summary>What the trainer holds now.</summary>
    public MemoryUsage GetMemoryUsage()
    {
        MemoryUsage usage = MemoryUsage.Blank;
        Call(() => orlop_trainer_memory_usage(_handle, ref usage));
        return usage;
    }

    /// <summary>Gives the system all that the next step can make again.</summary>
    public void Trim()
    {
        lock (_handle)
        {
            orlop_trainer_trim(_handle);
        }
    }
}
