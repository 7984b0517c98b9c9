#include "training/lora.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/files.h"
#include "base/format.h"
#include "base/outputs.h"
#include "models/adapter_metadata.h"

#define WEIGHTS_FILE "adapter_model.safetensors"
#define CONFIG_FILE "adapter_config.json"

static void check_flags(const options *given) {
  bool has_settings = given->lora_targets.count || given->lora_alpha > 0;
  if (given->first_adapter && (given->lora_rank || has_settings)) {
    fail_usage(given->command, "--adapter has its own rank, alpha and targets");
  }
  if (!given->lora_rank && (has_settings || (given->lora_dropout > 0 && !given->first_adapter))) {
    fail_usage(given->command, "the other --lora flags need --lora-rank");
  }
}

/* The caller frees it. */
static char *all_targets(const options *given) {
  char *targets = NULL;
  for (size_t i = 0; i < given->lora_targets.count; i++) {
    append_text(&targets, "%s%s", i ? "," : "", given->lora_targets.items[i]);
  }
  return targets ? targets : format_text("all-linear");
}

/* TARGETS, or TARGETS=RANK[:ALPHA] for ones that differ from the rest. */
static void add_targets(orlop_trainer_options *training, const options *given,
                        const char *argument) {
  char *targets = format_text("%s", argument);
  char *rank_text = strrchr(targets, '=');
  double rank = given->lora_rank, alpha = given->lora_alpha;
  if (rank_text) {
    *rank_text++ = '\0';
    char *alpha_text = strchr(rank_text, ':');
    if (alpha_text) *alpha_text++ = '\0';
    rank = parse_number(given, "a rank in --lora-targets", rank_text);
    if (alpha_text) alpha = parse_number(given, "an alpha in --lora-targets", alpha_text);
    if (rank != floor(rank) || rank > INT_MAX) {
      fail_usage(given->command, "the rank in --lora-targets %s is no whole number", argument);
    }
  }
  check(orlop_trainer_options_add_lora(training, targets, (size_t)rank, alpha));
  free(targets);
}

void choose_lora(orlop_trainer_options *training, const options *given) {
  check_flags(given);
  check(orlop_trainer_options_set_lora_dropout(training, given->lora_dropout));
  if (given->first_adapter) {
    orlop_adapter *adapter;
    check(orlop_adapter_load(given->first_adapter, NULL, &adapter));
    check(orlop_trainer_options_set_adapter(training, adapter));
    orlop_adapter_release(adapter);
  } else if (given->lora_rank) {
    if (!given->lora_targets.count) add_targets(training, given, "all-linear");
    for (size_t i = 0; i < given->lora_targets.count; i++) {
      add_targets(training, given, given->lora_targets.items[i]);
    }
  }
}

bool trains_adapter(const options *given) {
  return given->lora_rank || given->first_adapter;
}

void print_lora(const options *given) {
  if (!trains_adapter(given)) return;
  if (given->first_adapter) {
    say_field("LoRA", "going on from %s", given->first_adapter);
  } else {
    char *targets = all_targets(given);
    say_field("LoRA", "rank %d, alpha %g, on %s", given->lora_rank,
              given->lora_alpha > 0 ? given->lora_alpha : given->lora_rank, targets);
    free(targets);
  }
  if (given->lora_dropout > 0) say(", dropout %g", given->lora_dropout);
  say("\n");
}

char *adapter_folder(const options *given) {
  check_flags(given);
  if (!trains_adapter(given) || has_extension(given->output, ".onnx")) return NULL;
  if (given->new_head || given->exported_values.count) {
    fail_usage(given->command, "an adapter cannot hold %s; give -o a name that ends in .onnx",
               given->new_head ? "a new head" : "other outputs");
  }
  char *folder = format_text("%s", given->output);
  for (size_t end = strlen(folder); end > 1 && folder[end - 1] == '/'; end--) folder[end - 1] = 0;
  char *weights = format_text("%s/" WEIGHTS_FILE, folder);
  check_writable(file_exists(folder) ? weights : folder);
  free(weights);
  return folder;
}

typedef struct {
  void *weights;
  size_t weights_size;
  char *config;
} adapter_files;

static adapter_files serialize_adapter(const orlop_trainer *trainer) {
  orlop_adapter *adapter;
  check(orlop_trainer_adapter(trainer, &adapter));
  adapter_files files;
  check(orlop_adapter_save_buffer(adapter, &files.weights, &files.weights_size, &files.config));
  orlop_adapter_release(adapter);
  return files;
}

static void free_files(adapter_files files) {
  orlop_free(files.weights);
  orlop_free(files.config);
}

void check_adapter_can_be_saved(const orlop_trainer *trainer) {
  free_files(serialize_adapter(trainer));
}

static void output_in(const char *folder, const char *name, const void *bytes, size_t size) {
  char *path = format_text("%s/%s", folder, name);
  FILE *file = output_open(path);
  fwrite(bytes, 1, size, file);
  output_finish(file, path);
  free(path);
}

/* Not by orlop_adapter_save, since its two files and the metadata must change together. */
void write_adapter(const orlop_trainer *trainer, const orlop_model *model, const char *folder) {
  adapter_files files = serialize_adapter(trainer);
  output_make_folder(folder);
  output_adapter_metadata(model, folder);
  output_in(folder, WEIGHTS_FILE, files.weights, files.weights_size);
  output_in(folder, CONFIG_FILE, files.config, strlen(files.config));
  outputs_publish();
  free_files(files);
  say("wrote the adapter to %s\n", folder);
}
