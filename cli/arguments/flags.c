#include "arguments/flags.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/format.h"

#define AT(field) offsetof(options, field)

/* A flag that needs other words for another command has a second row. */
const flag flags[] = {
    {"--data", "[NAME=]PATH", TEXT_LIST, AT(data), TRAIN | EVAL,
     "a folder of pictures, a table, or an array for each input", .heading = "Data"},
    {"--labels", "[NAME=]FILE", TEXT_LIST, AT(labels), TRAIN | EVAL,
     "for arrays: class indices, one-hot rows or targets"},
    {"--classes", "A,B|FILE", TEXT, AT(classes), TRAIN | EVAL | RUN,
     "the classes' names in order, or a file with one on each line"},
    {"--val-split", "SHARE", SHARE, AT(val_split), TRAIN,
     "hold out this share of the data to validate on", .must_stay = true},
    {"--val-data", "[NAME=]PATH", TEXT_LIST, AT(val_data), TRAIN, "or validate on other data"},
    {"--val-labels", "[NAME=]FILE", TEXT_LIST, AT(val_labels), TRAIN, "its labels"},
    {"--shape", "DIMS", TEXT_LIST, AT(shapes), NEW, "of one sample, such as 4 or 3x64x64"},
    {"--classes", "N", POSITIVE_INT, AT(outputs), NEW, "how many classes to tell apart"},
    {"--outputs", "N", POSITIVE_INT, AT(outputs), NEW, "or how many numbers to predict"},
    {"--hidden", "N,N", TEXT, AT(hidden), NEW,
     "the layers' widths (default: 128,64; for cnn, by the size)"},
    {"--seed", "N", UNSIGNED, AT(seed), NEW, "decides the weights (default: 0)"},
    {"--output", "FILE", TEXT, AT(output), NEW, "where to write the model", "-o"},
    {"--rtol", "NUMBER", REAL, AT(rtol), CHECK, "the relative tolerance (default: 1e-3)"},
    {"--atol", "NUMBER", REAL, AT(atol), CHECK, "the absolute tolerance (default: see below)"},
    {"--rewrites", "", SWITCH, AT(rewrites), CHECK, "compare a model with and without rewrites"},
    {"--input", "[NAME=]FILE", TEXT_LIST, AT(inputs), RUN | TIMING | CHECK,
     "an input; NAME may be left out if there is only one", "-i"},
    {"--no-scale", "", SWITCH, AT(no_scale), TRAIN | EVAL | RUN | TIMING | CHECK,
     "leave uint8 as 0 to 255, and a table's numbers as they are"},
    {"--top", "N", POSITIVE_INT, AT(top), RUN,
     "classes to name (default: 3 on screen, 1 in a table)"},
    {"--value", "PATTERN", TEXT_LIST, AT(values), RUN,
     "compute these values instead of the outputs; repeatable"},
    {"--values", "[PATTERN]", OPTIONAL_TEXT, AT(listed_values), INFO,
     "list the values instead, with types and shapes"},
    {"--device", "NAME", TEXT, AT(device_name), INFO,
     "or show what runs on cuda or opencl, and what on the CPU", .choices = "cpu,cuda,opencl"},
    {"--shape", "[NAME=]DIMS", TEXT_LIST, AT(shapes), INFO,
     "an input's shape for either, such as x=1x3x224x224"},
    {"--input", "[NAME=]FILE", TEXT_LIST, AT(inputs), INFO,
     "for --device: an input, in place of a random one", "-i"},
    {"--batch-size", "N", POSITIVE_INT, AT(batch_size), INFO,
     "for --device: a dynamic first dimension (default: 1)"},
    {"--train", "", SWITCH, AT(train), INFO, "for --device: a training step, with random labels"},
    {"--output", "FILE", TEXT, AT(output), RUN,
     "write .npz, .safetensors or .npy; predictions as .csv", "-o"},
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

    {"--label-column", "NAME", TEXT_LIST, AT(label_columns), TRAIN | EVAL,
     "the column to predict; repeatable for numbers", .heading = "Tables"},
    {"--ignore-column", "NAME", TEXT_LIST, AT(ignored_columns), TRAIN | EVAL | RUN,
     "a column to leave out, by its name or number; repeatable"},
    {"--no-header", "", SWITCH, AT(no_header), TRAIN | EVAL | RUN,
     "the columns have no names, and are called 1, 2 and so on"},
    {"--delimiter", "NAME", CHOICE, AT(delimiter), TRAIN | EVAL | RUN,
     "comma, semicolon or tab (default: what the file shows)", .choices = "comma,semicolon,tab"},
    {"--decimal", "NAME", CHOICE, AT(decimal_mark), TRAIN | EVAL | RUN,
     "point or comma (default: what the file shows)", .choices = "point,comma"},

    {"--image-size", "HxW", TEXT, AT(image_size), TRAIN | EVAL | RUN,
     "where the model leaves it open (default: 224)", .heading = "Pictures"},
    {"--resize", "NAME", CHOICE, AT(resize), TRAIN | EVAL | RUN,
     "stretch the whole (default), or crop its middle", .choices = "stretch,crop"},
    {"--normalize", "NAME", TEXT, AT(normalize), TRAIN | EVAL | RUN,
     "none, imagenet, or MEANS:DEVIATIONS as in 0.5:0.5", .choices = "none,imagenet"},
    {"--flip", "", SWITCH, AT(flip), TRAIN, "train on mirror images too", .must_stay = true},
    {"--crop", "SHARE", SHARE, AT(crop), TRAIN,
     "train on random parts with at least this share of the area", .must_stay = true},

    {"--output", "FILE", TEXT, AT(output), TRAIN, "where to write the trained model", "-o",
     .heading = "The run"},
    {"--epochs", "N", POSITIVE_INT, AT(epochs), TRAIN, "passes over the data (default: 1)"},
    {"--steps", "N", POSITIVE_INT, AT(steps), TRAIN, "stop after this many updates"},
    {"--batch-size", "N", POSITIVE_INT, AT(batch_size), TRAIN | EVAL | RUN,
     "samples in a batch (default: 64)"},
    {"--no-shuffle", "", SWITCH, AT(no_shuffle), TRAIN, "take the samples in their order",
     .must_stay = true},
    {"--drop-last", "", SWITCH, AT(drop_last), TRAIN, "skip an epoch's short last batch",
     .must_stay = true},
    {"--export-value", "NAME", TEXT_LIST, AT(exported_values), TRAIN,
     "make these values the written model's outputs"},
    {"--batch-size", "N", POSITIVE_INT, AT(batch_size), TIMING | CHECK,
     "the size of a dynamic first dimension (default: 1)"},
    {"--seed", "N", UNSIGNED, AT(seed), TRAIN, "decides all that is random (default: 0)",
     .must_stay = true},
    {"--seed", "N", UNSIGNED, AT(seed), TIMING | CHECK, "decides the random inputs (default: 0)"},
    {"--threads", "N", POSITIVE_INT, AT(threads), TRAIN | EVAL | RUN | TIMING | CHECK,
     "how many threads to use (default: one for each CPU)"},
    {"--device", "NAME", TEXT, AT(device_name), TRAIN | EVAL | RUN | TIMING | CHECK,
     "cpu (default), cuda or opencl, or by number, as in cuda:1", .choices = "cpu,cuda,opencl"},
    {"--tf32", "", SWITCH, AT(tf32), TRAIN | EVAL | RUN | TIMING | CHECK,
     "let CUDA round the factors of products to 11 bits"},
    {"--memory-limit", "SIZE", BYTES, AT(memory_limit), TRAIN | EVAL | RUN | TIMING,
     "for packed weights and workspaces, such as 500MB"},
    {"--timeout", "SECONDS", POSITIVE_REAL, AT(timeout), RUN,
     "fail if the model takes longer on one batch"},
    {"--weights", "FILE", TEXT_LIST, AT(weights), TRAIN | EVAL | RUN | INFO | TIMING | CHECK | LORA,
     "a .safetensors file to replace initializers; repeatable"},
    {"--skip-unknown", "", SWITCH, AT(skip_unknown),
     TRAIN | EVAL | RUN | INFO | TIMING | CHECK | LORA,
     "pass over tensors of --weights that the model lacks"},
    {"--plugin", "FILE", TEXT_LIST, AT(plugins), TRAIN | EVAL | RUN | INFO | TIMING | CHECK | LORA,
     "a library of custom operators; repeatable"},
    {"--recompute", "", SWITCH, AT(recompute), TRAIN | TIMING,
     "save memory by computing activations twice"},
    {"--disable-rewrite", "NAME", TEXT_LIST, AT(disabled_rewrites), TRAIN | EVAL | RUN | TIMING,
     "switch off one of the graph's rewrites; repeatable"},

    {"--report", "FILE", TEXT, AT(report), TRAIN | EVAL,
     "write an HTML page on how good the model is", .heading = "Seeing the result"},
    {"--log-dir", "FOLDER", TEXT, AT(log_dir), TRAIN, "log as JSON Lines and for TensorBoard"},
    {"--log-steps", "N", POSITIVE_INT, AT(log_steps), TRAIN,
     "updates for each record (default: 10)"},
    {"--json", "", SWITCH, AT(json),
     TRAIN | EVAL | RUN | INFO | TIMING | CHECK | LORA | NEW | DEVICES,
     "print the results as JSON, and the text on standard error"},

    {"--val-steps", "N", POSITIVE_INT, AT(val_steps), TRAIN,
     "validate every N updates too, not only after an epoch", .heading = "Validation",
     .must_stay = true},
    {"--val-batch-size", "N", POSITIVE_INT, AT(val_batch_size), TRAIN,
     "samples in a batch of validation (default: --batch-size)"},
    {"--keep-best", "", SWITCH, AT(keep_best), TRAIN,
     "write the weights that validated best, not the last", .must_stay = true},
    {"--patience", "N", POSITIVE_INT, AT(patience), TRAIN,
     "stop after N validations with no gain, and keep the best", .must_stay = true},
    {"--monitor", "NAME", CHOICE, AT(monitor), TRAIN, "judge by loss (default) or accuracy",
     .must_stay = true, .choices = "loss,accuracy"},
    {"--min-delta", "NUMBER", REAL, AT(min_delta), TRAIN,
     "the least that counts as a gain for --patience (default: 0)", .must_stay = true},

    {"--loss", "[VALUE=]NAME", TEXT_LIST, AT(losses), TRAIN | EVAL | TIMING,
     "one of those below (default: what suits the labels)", .heading = "Loss",
     .choices = "cross_entropy,bce_with_logits,mse,l1,huber,model"},
    {"--loss", "NAME", TEXT_LIST, AT(losses), INFO, "for --train, as in 'orlop bench'",
     .choices = "cross_entropy,bce_with_logits,mse,l1,huber,model"},
    {"--loss-graph", "FILE", TEXT, AT(loss_graph), TRAIN | EVAL,
     "or a model that computes it from the value and the labels", .must_stay = true},
    {"--loss-weight", "[VALUE=]X", TEXT_LIST, AT(loss_weights), TRAIN | EVAL,
     "what a term of the loss counts for (default: 1)", .must_stay = true},
    {"--value", "NAME", TEXT, AT(compared_value), TRAIN | EVAL | TIMING | INFO,
     "the value that the loss reads (default: first output)"},
    {"--label-smoothing", "SHARE", REAL, AT(label_smoothing), TRAIN | EVAL,
     "for cross_entropy (default: 0)", .must_stay = true},
    {"--class-weights", "X,Y", TEXT, AT(class_weights), TRAIN | EVAL,
     "one for each class, or 'balanced' to make up for rare ones", .must_stay = true,
     .choices = "balanced"},
    {"--ignore-index", "N", INTEGER, AT(ignore_index), TRAIN | EVAL,
     "a label that counts for nothing", .must_stay = true},
    {"--class-axis", "N", INTEGER, AT(class_axis), TRAIN | EVAL,
     "of the value, where the batch is 0 (default: by the shapes)", .must_stay = true},
    {"--delta", "NUMBER", POSITIVE_REAL, AT(delta), TRAIN | EVAL, "for huber (default: 1)",
     .must_stay = true},

    {"--optimizer", "NAME", TEXT, AT(optimizer), TRAIN | TIMING,
     "adamw, adam or sgd (default: adamw)", .heading = "Optimizer", .must_stay = true,
     .choices = "adamw,adam,sgd"},
    {"--lr", "RATE", POSITIVE_REAL, AT(lr), TRAIN | TIMING, "the learning rate (default: 0.001)"},
    {"--momentum", "NUMBER", REAL, AT(momentum), TRAIN, "for sgd (default: 0)", .must_stay = true},
    {"--nesterov", "", SWITCH, AT(nesterov), TRAIN, "make the momentum Nesterov's",
     .must_stay = true},
    {"--weight-decay", "NUMBER", REAL, AT(weight_decay), TRAIN,
     "shrink weights (default: 0.01 for adamw, otherwise 0)", .must_stay = true},
    {"--beta1", "NUMBER", REAL, AT(beta1), TRAIN, "for adamw and adam (default: 0.9)",
     .must_stay = true},
    {"--beta2", "NUMBER", REAL, AT(beta2), TRAIN, "likewise (default: 0.999)", .must_stay = true},
    {"--eps", "NUMBER", REAL, AT(eps), TRAIN, "likewise (default: 1e-8)", .must_stay = true},
    {"--group", "PATTERN:KEY=X", TEXT_LIST, AT(groups), TRAIN,
     "for some weights, as in '*.bias:weight_decay=0,lr_scale=2'", .must_stay = true},
    {"--allow-not-finite", "", SWITCH, AT(allow_not_finite), TRAIN,
     "go on after an infinity or a NaN", .must_stay = true},
    {"--clip-norm", "NUMBER", REAL, AT(clip_norm), TRAIN,
     "scale the gradients down to at most this norm", .must_stay = true},
    {"--accumulate", "N", POSITIVE_INT, AT(accumulate), TRAIN,
     "batches to average for each update (default: 1)", .must_stay = true},

    {"--schedule", "NAME", TEXT, AT(schedule), TRAIN, "constant (default), linear, cosine or step",
     .heading = "Schedule of the learning rate", .must_stay = true,
     .choices = "constant,linear,cosine,step"},
    {"--warmup-steps", "N", UNSIGNED, AT(warmup_steps), TRAIN,
     "updates over which it first rises from 0", .must_stay = true},
    {"--total-steps", "N", POSITIVE_INT, AT(total_steps), TRAIN,
     "where linear and cosine reach 0 (default: at the end)", .must_stay = true},
    {"--step-size", "N", POSITIVE_INT, AT(step_size), TRAIN, "for step: updates between drops",
     .must_stay = true},
    {"--gamma", "NUMBER", REAL, AT(gamma), TRAIN, "for step: the factor of a drop (default: 0.1)",
     .must_stay = true},

    {"--trainable", "PATTERN", TEXT_LIST, AT(trainable), TRAIN | TIMING | INFO,
     "train only weights that match, as in 'fc.*'",
     .heading = "Weights (flags with a pattern can be repeated)", .must_stay = true},
    {"--new-head", "", SWITCH, AT(new_head), TRAIN,
     "replace the last layer with one for the data's classes", .must_stay = true},
    {"--freeze", "PATTERN", TEXT_LIST, AT(frozen), TRAIN | TIMING | INFO,
     "do not train weights that match", .must_stay = true},
    {"--freeze-statistics", "", SWITCH, AT(freeze_statistics), TRAIN,
     "BatchNorm uses and keeps its running statistics", .must_stay = true},
    {"--keep-statistics", "", SWITCH, AT(keep_statistics), TRAIN,
     "it uses the batch's, but keeps its running ones", .must_stay = true},
    {"--no-dropout", "", SWITCH, AT(no_dropout), TRAIN, "Dropout drops nothing", .must_stay = true},
    {"--stop-gradient", "PATTERN", TEXT_LIST, AT(stopped), TRAIN | INFO,
     "let no gradient pass through values that match", .must_stay = true},
    {"--tie", "PATTERN[=NAME]", TEXT_LIST, AT(tied), TRAIN | INFO,
     "train as one with an equal weight, or with NAME", .must_stay = true},
    {"--untie", "PATTERN", TEXT_LIST, AT(untied), TRAIN | INFO,
     "give each use of a shared weight its own copy", .must_stay = true},
    {"--reinitialize", "PATTERN", TEXT_LIST, AT(reinitialized), TRAIN,
     "start weights that match afresh", .must_stay = true},
    {"--start-from", "FILE", TEXT, AT(first_weights), TRAIN,
     "take only the weights of a checkpoint, and start a new run", .must_stay = true},

    {"--lora-rank", "N", POSITIVE_INT, AT(lora_rank), TRAIN | TIMING | INFO,
     "freeze the model, and train an adapter of this rank",
     .heading = "LoRA (-o is a folder for the adapter, or FILE.onnx for the merged model)",
     .must_stay = true},
    {"--lora-alpha", "NUMBER", POSITIVE_REAL, AT(lora_alpha), TRAIN,
     "scale it by this over the rank (default: the rank)", .must_stay = true},
    {"--lora-targets", "A,B", TEXT_LIST, AT(lora_targets), TRAIN | TIMING | INFO,
     "the modules to adapt (default: all-linear); A,B=RANK[:ALPHA]", .must_stay = true},
    {"--lora-dropout", "SHARE", REAL, AT(lora_dropout), TRAIN,
     "of the adapter's inputs (default: 0)", .must_stay = true},
    {"--adapter", "FOLDER", TEXT, AT(first_adapter), TRAIN, "go on training this adapter instead",
     .must_stay = true},

    {"--checkpoint", "FILE", TEXT, AT(checkpoint), TRAIN,
     "save the run here: each epoch, and when interrupted", .heading = "Stopping and going on"},
    {"--checkpoint-steps", "N", POSITIVE_INT, AT(checkpoint_steps), TRAIN,
     "and every N updates (default: once a minute)"},
    {"--checkpoint-frozen", "", SWITCH, AT(checkpoint_frozen), TRAIN,
     "save the weights that do not train too"},
    {"--resume", "[FILE]", OPTIONAL_TEXT, AT(resume), TRAIN,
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
    case CHOICE:
    case INTEGER:
    case OPTIONAL_TEXT: {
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

bool flag_is_given(const flag *f, const options *given) {
  const options defaults = options_of_no_flags();
  char *actual = flag_as_given(f, given), *usual = flag_as_given(f, &defaults);
  bool differs = !is_same_text(actual, usual);
  free(actual);
  free(usual);
  return differs;
}

char *flag_as_given(const flag *f, const options *given) {
  char *text = describe_field(f, (const char *)given + f->offset);
  return text ? text : format_text("no %s", f->name);
}
