using Orlop.Interop;

namespace Orlop;

/// <summary>Low-rank pairs for a <see cref="Trainer"/> to add, which start as in PEFT.</summary>
public sealed class Lora
{
    /// <summary>The rank of each pair.</summary>
    public int Rank { get; set; } = 8;

    /// <summary>A pair's product is scaled by alpha / rank; by default, by 1.</summary>
    public double? Alpha { get; set; }

    /// <summary>
    /// The ends of modules' names, such as "query" or "attn.c_attn", or patterns for modules,
    /// weights or nodes. With none, all linear layers but a head are targets.
    /// </summary>
    public IList<string> Targets { get; } = [];

    internal void AddTo(TrainerOptionsHandle options)
    {
        if (Rank < 1 || Alpha == 0)
        {
            throw new ArgumentException("the rank and the alpha of a Lora must be above 0");
        }
        string targets = Targets.Count == 0 ? "all-linear" : string.Join(',', Targets);
        Native.Check(
            Native.orlop_trainer_options_add_lora(options, targets, (nuint)Rank, Alpha ?? 0));
    }
}
