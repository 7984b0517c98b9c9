/* The command line, parsed. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/text.h"
#include "orlop.h"
#include "tensors/shape.h"

/* What a flag that was not given leaves is zero, unless options_parse sets a default. */
typedef struct {
  const char *command;
  const char *model;
  string_list paths; /* for a command that takes several; `model` is the first */
  string_list weights, plugins;
  bool skip_unknown;
  const char *output;
  const char *adapter_part;
  string_list adapters, adapter_map;
  double adapter_alpha;
  string_list inputs, shapes, values;
  string_list data, val_data, labels, val_labels;
  double val_split;
  string_list label_columns, ignored_columns;
  const char *delimiter, *decimal_mark, *classes;
  const char *image_size, *resize, *normalize;
  double crop;
  bool no_header, flip, new_head;
  const char *hidden;
  int outputs, top;

  string_list losses, loss_weights;
  const char *loss; /* the one of `losses` that names no value */
  const char *loss_graph, *class_weights, *class_axis, *ignore_index;
  double delta;
  const char *compared_value, *optimizer, *schedule;
  string_list groups, exported_values, disabled_rewrites;
  double beta1, beta2, eps; /* negative unless given */
  int steps, total_steps, val_steps, val_batch_size, log_steps, patience;
  const char *monitor, *log_dir, *report, *first_weights;
  double min_delta;
  bool keep_best, no_shuffle, drop_last, no_dropout, keep_statistics, allow_not_finite;
  bool checkpoint_frozen, json;
  string_list trainable, frozen, stopped, tied, untied, reinitialized;
  const char *listed_values; /* "" for the flag alone */
  string_list lora_targets;
  const char *first_adapter; /* to go on training */
  double lora_alpha, lora_dropout;
  int lora_rank;
  const char *checkpoint;
  const char *resume; /* "" for the flag alone */
  double lr, momentum, clip_norm, label_smoothing, timeout;
  double weight_decay, gamma, rtol, atol; /* negative unless given */
  int epochs, batch_size, accumulate, step_size, checkpoint_steps, threads, runs;
  const char *device_name;
  uint64_t seed, warmup_steps, memory_limit;
  bool nesterov, freeze_statistics, recompute, no_scale, train, rewrites, by_node, tf32;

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
