using System.Text;
using Orlop.Interop;

namespace Orlop;

/// <summary>What an adapter's file of weights does not say.</summary>
public sealed class AdapterOptions
{
    /// <summary>The text of PEFT's adapter_config.json, for bytes or a lone file.</summary>
    public string? Config { get; set; }

    /// <summary>The alpha of the modules for which neither file nor config gives one.</summary>
    public double? Alpha { get; set; }

    /// <summary>Picks one network of a file that adapts several, such as "lora_unet".</summary>
    public string? Part { get; set; }

    /// <summary>The model's initializer or node for modules that are not found unaided.</summary>
    public IDictionary<string, string> Targets { get; } = new Dictionary<string, string>();

    internal unsafe AdapterOptionsHandle ToNative()
    {
        Native.Check(Native.orlop_adapter_options_create(out var options));
        if (Config != null)
        {
            byte[] json = Encoding.UTF8.GetBytes(Config);
            fixed (byte* start = json)
            {
                Native.Check(
                    Native.orlop_adapter_options_set_config(options, start, (nuint)json.Length));
            }
        }
        if (Alpha is double alpha)
        {
            Native.Check(Native.orlop_adapter_options_set_alpha(options, alpha));
        }
        if (Part != null)
        {
            Native.Check(Native.orlop_adapter_options_set_part(options, Part));
        }
        foreach ((string module, string target) in Targets)
        {
            Native.Check(Native.orlop_adapter_options_map(options, module, target));
        }
        return options;
    }
}
