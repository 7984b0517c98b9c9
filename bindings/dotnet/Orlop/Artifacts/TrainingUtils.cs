namespace Orlop;

/// <summary>What all sessions on training artifacts share.</summary>
public class TrainingUtils
{
    private static volatile Seeding? _latest;

    /// <summary>Null until a seed is set. Each call makes another, so a session can tell.</summary>
    internal static Seeding? Latest => _latest;

    /// <summary>Starts each session's random choices anew, from its next training step.</summary>
    public static void SetSeed(long seed) => _latest = new Seeding(seed);

    internal sealed class Seeding(long seed)
    {
        public long Seed => seed;
    }
}
