/* The command line, parsed. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "orlop.h"

typedef struct {
  const char **items;
  size_t count;
} string_list;

void string_list_add(string_list *list, const char *item);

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
  string_list data, val_data;
  const char *labels, *val_labels;
  const char *loss, *compared_value, *optimizer, *schedule;
  string_list trainable, frozen, stopped, tied, untied, reinitialized;
  const char *listed_values; /* "" for the flag alone */
  string_list lora_targets;
  const char *first_adapter; /* to go on training */
  double lora_alpha, lora_dropout;
  int lora_rank;
  const char *checkpoint;
  const char *resume; /* "" for the flag alone */
  double lr, momentum, clip_norm, label_smoothing;
  double weight_decay, gamma, rtol, atol; /* negative unless given */
  int epochs, batch_size, accumulate, step_size, checkpoint_steps, threads, runs;
  uint64_t seed, warmup_steps, memory_limit;
  bool nesterov, freeze_statistics, recompute, no_scale, train, rewrites, by_node;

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
  PROFILE = 256
} command_id;

#define LORA (LORA_MATCH | LORA_MERGE)
#define TIMING (BENCH | PROFILE)

typedef struct {
  command_id id;
  const char *name; /* two words for one of a family, as in "lora match" */
  const char *summary;
  const char *usage; /* what follows the name */
  const char *details;
  void (*run)(const options *given);
} command;

/* `arguments` follow the command's name, and end in NULL. */
options options_parse(const command *chosen, char *const *arguments);
void options_release(options *given);

/* A shallow copy with the defaults of --epochs and --lr, which options_parse leaves zero because a
 * checkpoint may have better ones. */
options options_with_defaults(const options *given);

bool is_help_flag(const char *argument);
void print_help(const command *chosen);

#endif
