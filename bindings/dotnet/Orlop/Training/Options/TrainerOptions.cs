using Orlop.Interop;
using static Orlop.Interop.Native;

namespace Orlop;

/// <summary>How the rate changes from one update to the next, after the warm-up.</summary>
public enum ScheduleKind
{
    /// <summary>It stays.</summary>
    Constant,

    /// <summary>Straight down to 0 at <see cref="TrainerOptions.TotalSteps"/>.</summary>
    Linear,

    /// <summary>Along half a cosine to 0 at <see cref="TrainerOptions.TotalSteps"/>.</summary>
    Cosine,

    /// <summary>By a factor after every <see cref="TrainerOptions.StepSize"/> updates.</summary>
    Step,
}

/// <summary>
/// What a <see cref="Trainer"/> trains, and how. The defaults are cross-entropy on the first
/// output, AdamW at a constant 0.001, and every weight. In a pattern, <c>*</c> stands for any
/// characters and <c>?</c> for one, and a pattern that matches nothing is an error.
/// </summary>
public sealed class TrainerOptions : OptimizerSettings
{
    /// <summary>The terms of the loss; with none, cross-entropy.</summary>
    public IList<Loss> Losses { get; } = [];

    /// <summary>AdamW by default.</summary>
    public OptimizerKind Optimizer { get; set; }

    /// <summary>Other hyperparameters for some weights. The last match wins.</summary>
    public IList<ParameterGroup> Groups { get; } = [];

    /// <summary>The largest norm of all gradients together; by default, no limit.</summary>
    public double? ClipNorm { get; set; }

    /// <summary>How many batches are averaged for each update; 1 by default.</summary>
    public int? Accumulation { get; set; }

    /// <summary>Constant by default.</summary>
    public ScheduleKind Schedule { get; set; }

    /// <summary>The updates during which the rate rises from 0; none by default.</summary>
    public long? WarmupSteps { get; set; }

    /// <summary>Where a linear or cosine schedule ends; by default, where Fit does.</summary>
    public long? TotalSteps { get; set; }

    /// <summary>The period of <see cref="ScheduleKind.Step"/>, which needs one.</summary>
    public long? StepSize { get; set; }

    /// <summary>The factor of <see cref="ScheduleKind.Step"/>; 0.1 by default.</summary>
    public double? Gamma { get; set; }

    /// <summary>Patterns for the weights to train; with none, all train.</summary>
    public IList<string> Trainable { get; } = [];

    /// <summary>Patterns for weights not to train, whatever else was chosen.</summary>
    public IList<string> Frozen { get; } = [];

    /// <summary>Patterns for values through which no gradient passes.</summary>
    public IList<string> StopGradient { get; } = [];

    /// <summary>
    /// Makes the weights that match a key one with the weight that its value names, or for null,
    /// with the equal one that the trainer finds.
    /// </summary>
    public IDictionary<string, string?> Ties { get; } = new Dictionary<string, string?>();

    /// <summary>Patterns for weights of which each reader gets its own copy.</summary>
    public IList<string> Untied { get; } = [];

    /// <summary>
    /// Freezes the model and trains these pairs. <see cref="Trainable"/> then names what else
    /// trains, and is saved with the adapter.
    /// </summary>
    public IList<Lora> Loras { get; } = [];

    /// <summary>Freezes the model and goes on training this adapter.</summary>
    public Adapter? Adapter { get; set; }

    /// <summary>The share of an adapter's inputs that a step zeroes.</summary>
    public double LoraDropout { get; set; }

    /// <summary>Keeps few activations, and computes the others again for the gradients.</summary>
    public bool Recompute { get; set; }

    /// <summary>Seeds Dropout and shuffling.</summary>
    public long Seed { get; set; }

    internal TrainerOptionsHandle ToNative(SessionOptions? sessionOptions)
    {
        Check(orlop_trainer_options_create(out TrainerOptionsHandle options));
        try
        {
            foreach (Loss loss in Losses)
            {
                loss.AddTo(options, sessionOptions);
            }
            SetOptimizer(options);
            ChooseWeights(options);
            ChooseAdapter(options);
            Check(orlop_trainer_options_set_recompute(options, Recompute));
            Check(orlop_trainer_options_set_seed(options, Seed));
            return options;
        }
        catch
        {
            options.Dispose();
            throw;
        }
    }

    private void SetOptimizer(TrainerOptionsHandle options)
    {
        static string Name(Enum kind) => kind.ToString().ToLowerInvariant();

        Check(orlop_trainer_options_set_optimizer(options, Name(Optimizer)));
        Check(orlop_trainer_options_set_schedule(options, Name(Schedule)));
        (string, double?)[] numbers =
        [
            .. OptimizerNumbers(),
            ("clip_norm", ClipNorm),
            ("accumulation", Accumulation),
            ("warmup_steps", WarmupSteps),
            ("total_steps", TotalSteps),
            ("step_size", StepSize),
            ("gamma", Gamma),
        ];
        foreach ((string name, double? value) in numbers)
        {
            if (value is double number)
            {
                Check(orlop_trainer_options_set_hyperparameter(options, name, number));
            }
        }
        foreach (ParameterGroup group in Groups)
        {
            foreach ((string name, double? value) in group.OptimizerNumbers())
            {
                if (value is double number)
                {
                    Check(orlop_trainer_options_set_group(options, group.Pattern, name, number));
                }
            }
        }
    }

    private void ChooseWeights(TrainerOptionsHandle options)
    {
        void Add(IList<string> patterns, Func<TrainerOptionsHandle, Utf8String, nint> add)
        {
            foreach (string pattern in patterns)
            {
                Check(add(options, pattern));
            }
        }

        Add(Trainable, orlop_trainer_options_add_trainable);
        Add(Frozen, orlop_trainer_options_add_frozen);
        Add(StopGradient, orlop_trainer_options_stop_gradient);
        Add(Untied, orlop_trainer_options_untie);
        foreach ((string pattern, string? to) in Ties)
        {
            Check(orlop_trainer_options_tie(options, pattern, to));
        }
    }

    private void ChooseAdapter(TrainerOptionsHandle options)
    {
        foreach (Lora lora in Loras)
        {
            lora.AddTo(options);
        }
        if (Adapter is not null)
        {
            Check(orlop_trainer_options_set_adapter(options, Adapter.Handle));
        }
        Check(orlop_trainer_options_set_lora_dropout(options, LoraDropout));
    }
}
