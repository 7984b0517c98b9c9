/* The command line, parsed. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/text.h"
#include "orlop.h"
#include "tensors/shape.h"

/* The flags' values; flags.c says which flag sets which. One that was not given leaves zero, unless
 * options_of_no_flags has a default. */
typedef struct {
  const char *command;
  const char *model;
  string_list paths; /* for a command that takes several; `model` is the first */
  const char *output;
  uint64_t seed;
  bool json;

  /* Opening and running a model. */
  string_list weights, plugins, disabled_rewrites;
  bool skip_unknown, tf32;
  const char *device_name;
  int threads, batch_size;
  uint64_t memory_limit;
  double timeout;

  /* Adapters to apply. */
  string_list adapters, adapter_map;
  const char *adapter_part;
  double adapter_alpha;

  /* Data. */
  string_list inputs, shapes, data, labels;
  const char *classes;
  bool no_scale;

  /* Tables. */
  string_list label_columns, ignored_columns;
  const char *delimiter, *decimal_mark;
  bool no_header;

  /* Pictures. */
  const char *image_size, *resize, *normalize;
  double crop;
  bool flip;

  /* The loss. */
  string_list losses, loss_weights;
  const char *loss; /* the one of `losses` that names no value */
  const char *loss_graph, *compared_value, *class_weights, *class_axis, *ignore_index;
  double label_smoothing, delta;

  /* The optimizer and its schedule. */
  const char *optimizer, *schedule;
  string_list groups;
  double lr, momentum, clip_norm;
  double weight_decay, beta1, beta2, eps, gamma; /* negative unless given */
  uint64_t warmup_steps;
  int accumulate, total_steps, step_size;
  bool nesterov, allow_not_finite;

  /* What trains. */
  string_list trainable, frozen, stopped, tied, untied, reinitialized;
  const char *first_weights;
  bool new_head, freeze_statistics, keep_statistics, no_dropout;

  /* An adapter to train. */
  string_list lora_targets;
  const char *first_adapter; /* to go on training */
  double lora_alpha, lora_dropout;
  int lora_rank;

  /* The course of training, and its results. */
  int epochs, steps, log_steps;
  bool no_shuffle, drop_last, recompute;
  string_list exported_values;
  const char *log_dir, *report;

  /* Validation. */
  string_list val_data, val_labels;
  double val_split, min_delta;
  int val_steps, val_batch_size, patience;
  const char *monitor;
  bool keep_best;

  /* Checkpoints. */
  const char *checkpoint;
  const char *resume; /* "" for the flag alone */
  int checkpoint_steps;
  bool checkpoint_frozen;

  /* Of `new`. */
  const char *hidden;
  int outputs;

  /* Of `run` and `info`. */
  string_list values;
  const char *listed_values; /* "" for the flag alone */
  int top;

  /* Of `bench` and `profile`. */
  int runs;
  bool train, by_node;

  /* Of `check`. */
  double rtol, atol; /* negative unless given */
  bool rewrites;

  orlop_device *device;   /* what `device_name` names, once it is open; NULL for the CPU */
  orlop_profile *profile; /* no flag, but where `profile` has sessions and trainers record */
} options;

typedef enum {
  TRAIN = 1,
  EVAL = 2,
  RUN = 4,
  INFO = 8,
  BENCH = 16,
  CHECK = 32,
  LORA_MATCH = 64,
  LORA_MERGE = 128,
  PROFILE = 256,
  NEW = 512,
  COMPLETION = 1024,
  MANUAL = 2048,
  DEVICES = 4096
} command_id;

#define LORA (LORA_MATCH | LORA_MERGE)
#define TIMING (BENCH | PROFILE)

typedef struct {
  command_id id;
  const char *name; /* two words for one of a family, as in "lora match" */
  const char *summary;
  const char *usage; /* what follows the name */
  const char *details;
  const char *examples; /* command lines, indented */
  void (*run)(const options *given);
  const char *operand; /* its first argument: NULL for a model, and "" if it takes none */
  bool has_ranks;      /* under an MPI launcher */
} command;

options options_of_no_flags(void);

/* `arguments` follow the command's name, and end in NULL. */
options options_parse(const command *chosen, char *const *arguments);
void options_release(options *given);

/* A shallow copy with the defaults of --epochs and --lr, which options_parse leaves zero because a
 * checkpoint may have better ones. */
options options_with_defaults(const options *given);

/* Whether --loss names one that compares numbers, and not classes. */
bool asks_for_regression(const options *given);

bool is_help_flag(const char *argument);

/* A number of at least 0, or a usage error that names the flag. */
double parse_number(const options *given, const char *flag_name, const char *text);

/* Dimensions joined by x, with no element type. */
shape parse_dims(const options *given, const char *flag_name, const char *text,
                 const char *example);

/* What follows "NAME=" in the argument, or NULL. Both names and paths may hold an '=', so the
 * model's names decide where to split. */
const char *after_name(const char *argument, const char *name);

#endif
