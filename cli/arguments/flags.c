#include "arguments/flags.h"

#include <inttypes.h>

#include "base/console.h"

#define AT(field) offsetof(options, field)

/* A flag that needs other words for another command has a second row. */
const flag flags[] = {
    {"--data", "[NAME=]FILE", TEXT_LIST, AT(data), TRAIN | EVAL,
     "the samples; one file for each input of the model", .heading = "Data"},
    {"--labels", "FILE", TEXT, AT(labels), TRAIN | EVAL, "class indices, one-hot rows or targets"},
    {"--val-data", "[NAME=]FILE", TEXT_LIST, AT(val_data), TRAIN,
     "samples to validate on after each epoch"},
    {"--val-labels", "FILE", TEXT, AT(val_labels), TRAIN, "their labels"},
    {"--rtol", "NUMBER", REAL, AT(rtol), CHECK, "the relative tolerance (default: 1e-3)"},
    {"--atol", "NUMBER", REAL, AT(atol), CHECK, "the absolute tolerance (default: see below)"},
    {"--rewrites", "", SWITCH, AT(rewrites), CHECK, "compare a model with and without rewrites"},
    {"--input", "[NAME=]FILE", TEXT_LIST, AT(inputs), RUN | TIMING | CHECK,
     "an input; NAME may be left out if there is only one", "-i"},
    {"--no-scale", "", SWITCH, AT(no_scale), TRAIN | EVAL | RUN | TIMING | CHECK,
     "leave uint8 data as 0 to 255, not scaled to [0, 1]"},
    {"--value", "PATTERN", TEXT_LIST, AT(values), RUN,
     "compute these values instead of the outputs; repeatable"},
    {"--values", "[PATTERN]", OPTIONAL_FILE, AT(listed_values), INFO,
     "list the values instead, with types and shapes"},
    {"--shape", "[NAME=]DIMS", TEXT_LIST, AT(shapes), INFO,
     "an input's shape for --values, such as x=1x3x224x224"},
    {"--output", "FILE", TEXT, AT(output), RUN,
     "write the results: .npz, .safetensors, or .npy for one", "-o"},
    {"--shape", "[NAME=]DIMS", TEXT_LIST, AT(shapes), TIMING | CHECK,
     "the shape of a random input, such as x=1x3x224x224"},
    {"--output", "FILE", TEXT, AT(output), LORA_MERGE, "where to write the merged model", "-o"},
    {"--adapter", "FILE[:SCALE]", TEXT_LIST, AT(adapters), EVAL | RUN | TIMING,
     "apply a LoRA adapter; repeatable"},
    {"--alpha", "NUMBER", POSITIVE_REAL, AT(adapter_alpha), LORA | EVAL | RUN | TIMING,
     "the adapter's alpha, where its file gives none"},
    {"--part", "PREFIX", TEXT, AT(adapter_part), LORA | EVAL | RUN | TIMING,
     "only the adapter's keys that start so, as in lora_unet"},
    {"--map", "MODULE=NAME", TEXT_LIST, AT(adapter_map), LORA | EVAL | RUN | TIMING,
     "the node or initializer of a module; repeatable"},
    {"--runs", "N", POSITIVE_INT, AT(runs), TIMING, "how many runs to time (default: 2 s of them)"},
    {"--by-node", "", SWITCH, AT(by_node), PROFILE, "list each node, and not each operator"},
    {"--output", "FILE", TEXT, AT(output), PROFILE, "write a trace that Perfetto opens", "-o"},
    {"--train", "", SWITCH, AT(train), TIMING, "time a training step, with random labels"},

    {"--output", "FILE", TEXT, AT(output), TRAIN, "where to write the trained model", "-o",
     .heading = "The run"},
    {"--epochs", "N", POSITIVE_INT, AT(epochs), TRAIN, "passes over the data (default: 1)"},
    {"--batch-size", "N", POSITIVE_INT, AT(batch_size), TRAIN | EVAL,
     "samples in a batch (default: 64)"},
    {"--batch-size", "N", POSITIVE_INT, AT(batch_size), TIMING | CHECK,
     "the size of a dynamic first dimension (default: 1)"},
    {"--seed", "N", UNSIGNED, AT(seed), TRAIN, "decides all that is random (default: 0)",
     .must_stay = true},
    {"--seed", "N", UNSIGNED, AT(seed), TIMING | CHECK, "decides the random inputs (default: 0)"},
    {"--threads", "N", POSITIVE_INT, AT(threads), TRAIN | EVAL | RUN | TIMING | CHECK,
     "how many threads to use (default: one for each CPU)"},
    {"--memory-limit", "SIZE", BYTES, AT(memory_limit), TRAIN | EVAL | RUN | TIMING,
     "for packed weights and workspaces, such as 500MB"},
    {"--weights", "FILE", TEXT_LIST, AT(weights), TRAIN | EVAL | RUN | INFO | TIMING | CHECK | LORA,
     "a .safetensors file to replace initializers; repeatable"},
    {"--skip-unknown", "", SWITCH, AT(skip_unknown),
     TRAIN | EVAL | RUN | INFO | TIMING | CHECK | LORA,
     "pass over tensors of --weights that the model lacks"},
    {"--plugin", "FILE", TEXT_LIST, AT(plugins), TRAIN | EVAL | RUN | INFO | TIMING | CHECK | LORA,
     "a library of custom operators; repeatable"},
    {"--recompute", "", SWITCH, AT(recompute), TRAIN | TIMING,
     "save memory by computing activations twice"},

    {"--loss", "NAME", TEXT, AT(loss), TRAIN | EVAL | TIMING,
     "one of those below (default: what suits the labels)", .heading = "Loss"},
    {"--value", "NAME", TEXT, AT(compared_value), TRAIN | EVAL | TIMING | INFO,
     "the value that the loss reads (default: first output)"},
    {"--label-smoothing", "SHARE", REAL, AT(label_smoothing), TRAIN | EVAL,
     "for cross_entropy (default: 0)", .must_stay = true},

    {"--optimizer", "NAME", TEXT, AT(optimizer), TRAIN | TIMING,
     "adamw, adam or sgd (default: adamw)", .heading = "Optimizer", .must_stay = true},
    {"--lr", "RATE", POSITIVE_REAL, AT(lr), TRAIN | TIMING, "the learning rate (default: 0.001)"},
    {"--momentum", "NUMBER", REAL, AT(momentum), TRAIN, "for sgd (default: 0)", .must_stay = true},
    {"--nesterov", "", SWITCH, AT(nesterov), TRAIN, "make the momentum Nesterov's",
     .must_stay = true},
    {"--weight-decay", "NUMBER", REAL, AT(weight_decay), TRAIN,
     "shrink weights (default: 0.01 for adamw, otherwise 0)", .must_stay = true},
    {"--clip-norm", "NUMBER", REAL, AT(clip_norm), TRAIN,
     "scale the gradients down to at most this norm", .must_stay = true},
    {"--accumulate", "N", POSITIVE_INT, AT(accumulate), TRAIN,
     "batches to average for each update (default: 1)", .must_stay = true},

    {"--schedule", "NAME", TEXT, AT(schedule), TRAIN, "constant (default), linear, cosine or step",
     .heading = "Schedule of the learning rate", .must_stay = true},
    {"--warmup-steps", "N", UNSIGNED, AT(warmup_steps), TRAIN,
     "updates over which it first rises from 0", .must_stay = true},
    {"--step-size", "N", POSITIVE_INT, AT(step_size), TRAIN, "for step: updates between drops",
     .must_stay = true},
    {"--gamma", "NUMBER", REAL, AT(gamma), TRAIN, "for step: the factor of a drop (default: 0.1)",
     .must_stay = true},

    {"--trainable", "PATTERN", TEXT_LIST, AT(trainable), TRAIN | TIMING | INFO,
     "train only weights that match, as in 'fc.*'",
     .heading = "Weights (flags with a pattern can be repeated)", .must_stay = true},
    {"--freeze", "PATTERN", TEXT_LIST, AT(frozen), TRAIN | TIMING | INFO,
     "do not train weights that match", .must_stay = true},
    {"--freeze-statistics", "", SWITCH, AT(freeze_statistics), TRAIN,
     "BatchNorm uses and keeps its running statistics", .must_stay = true},
    {"--stop-gradient", "PATTERN", TEXT_LIST, AT(stopped), TRAIN | INFO,
     "let no gradient pass through values that match", .must_stay = true},
    {"--tie", "PATTERN[=NAME]", TEXT_LIST, AT(tied), TRAIN | INFO,
     "train as one with an equal weight, or with NAME", .must_stay = true},
    {"--untie", "PATTERN", TEXT_LIST, AT(untied), TRAIN | INFO,
     "give each use of a shared weight its own copy", .must_stay = true},
    {"--reinitialize", "PATTERN", TEXT_LIST, AT(reinitialized), TRAIN,
     "start weights that match afresh", .must_stay = true},

    {"--lora-rank", "N", POSITIVE_INT, AT(lora_rank), TRAIN | TIMING | INFO,
     "freeze the model, and train an adapter of this rank",
     .heading = "LoRA (-o is a folder for the adapter, or FILE.onnx for the merged model)",
     .must_stay = true},
    {"--lora-alpha", "NUMBER", POSITIVE_REAL, AT(lora_alpha), TRAIN,
     "scale it by this over the rank (default: the rank)", .must_stay = true},
    {"--lora-targets", "A,B", TEXT_LIST, AT(lora_targets), TRAIN | TIMING | INFO,
     "the modules to adapt (default: all-linear)", .must_stay = true},
    {"--lora-dropout", "SHARE", REAL, AT(lora_dropout), TRAIN,
     "of the adapter's inputs (default: 0)", .must_stay = true},
    {"--adapter", "FOLDER", TEXT, AT(first_adapter), TRAIN, "go on training this adapter instead",
     .must_stay = true},

    {"--checkpoint", "FILE", TEXT, AT(checkpoint), TRAIN,
     "save the run here: each epoch, and when interrupted", .heading = "Stopping and going on"},
    {"--checkpoint-steps", "N", POSITIVE_INT, AT(checkpoint_steps), TRAIN,
     "and every N updates (default: once a minute)"},
    {"--resume", "[FILE]", OPTIONAL_FILE, AT(resume), TRAIN,
     "go on from the checkpoint, if there is one yet"},
    {0}};

static char *list_as_given(const char *name, const string_list *list) {
  char *text = NULL;
  for (size_t i = 0; i < list->count; i++) {
    append_text(&text, "%s%s '%s'", i ? " " : "", name, list->items[i]);
  }
  return text;
}

/* NULL for a flag that is absent, and has no default of its own. */
static char *describe_field(const flag *f, const void *field) {
  switch (f->kind) {
    case SWITCH:
      return *(const bool *)field ? format_text("%s", f->name) : NULL;
    case TEXT:
    case OPTIONAL_FILE: {
      const char *text = *(const char *const *)field;
      return text ? format_text("%s %s", f->name, text) : NULL;
    }
    case TEXT_LIST:
      return list_as_given(f->name, field);
    case POSITIVE_INT:
      return *(const int *)field ? format_text("%s %d", f->name, *(const int *)field) : NULL;
    case UNSIGNED:
    case BYTES:
      return format_text("%s %" PRIu64, f->name, *(const uint64_t *)field);
    default: {
      double number = *(const double *)field;
      return number < 0 ? NULL : format_text("%s %.15g", f->name, number);
    }
  }
}

char *flag_as_given(const flag *f, const options *given) {
  char *text = describe_field(f, (const char *)given + f->offset);
  return text ? text : format_text("no %s", f->name);
}
