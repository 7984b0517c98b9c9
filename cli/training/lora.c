#include "training/lora.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/files.h"
#include "base/outputs.h"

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
  char *weights = format_text("%s/adapter_model.safetensors", folder);
  check_writable(file_exists(folder) ? weights : folder);
  free(weights);
  return folder;
}

void check_adapter_can_be_saved(const orlop_trainer *trainer) {
  orlop_adapter *adapter;
  check(orlop_trainer_adapter(trainer, &adapter));
  void *weights;
  size_t size;
  char *config;
  check(orlop_adapter_save_buffer(adapter, &weights, &size, &config));
  orlop_free(weights);
  orlop_free(config);
  orlop_adapter_release(adapter);
}

void write_adapter(const orlop_trainer *trainer, const char *folder) {
  orlop_adapter *adapter;
  check(orlop_trainer_adapter(trainer, &adapter));
  check(orlop_adapter_save(adapter, folder));
  orlop_adapter_release(adapter);
  say("wrote the adapter to %s\n", folder);
}
