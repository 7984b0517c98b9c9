/* Writing an adapter as PEFT does. */
#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "formats/safetensors.h"
#include "lora/files/files.h"
#include "lora/files/keys.h"
#include "lora/files/write_config.h"

typedef struct {
  const ol_adapter *adapter;
  ol_arena arena;
  ol_map entries_by_name;
  ol_map saved_modules;
  ol_tensor_set tensors;
  ol_peft_extras extras;
} writer;

static ol_status check_expressible(const ol_adapter_entry *entry) {
  if (entry->kind == OL_FEED) {
    return ol_error(ORLOP_UNSUPPORTED,
                    "PEFT's format cannot hold '%s', which feeds a model's input", entry->key);
  }
  if (!entry->has_underscores) return NULL;
  return ol_error(ORLOP_UNSUPPORTED,
                  "PEFT's format needs the dots in a module's name, and kohya's key '%s' lost them",
                  entry->key);
}

static ol_status index_entries(writer *w) {
  bool has_pair = false;
  for (size_t i = 0; i < w->adapter->entries.count; i++) {
    ol_adapter_entry *entry = &w->adapter->entries.items[i];
    OL_TRY(check_expressible(entry));
    if (ol_map_get(&w->entries_by_name, entry->name)) {
      return ol_error(ORLOP_UNSUPPORTED, "PEFT's format cannot hold two entries for '%s'",
                      entry->name);
    }
    if (!ol_map_put(&w->entries_by_name, &w->arena, entry->name, entry)) return ol_out_of_memory();
    if (entry->kind == OL_LOW_RANK) has_pair = true;
  }
  if (has_pair) return NULL;
  return ol_error(ORLOP_UNSUPPORTED, "PEFT's format needs at least one low-rank pair");
}

static ol_status add_tensor(writer *w, const char *module, const char *wrapper, const char *ending,
                            ol_tensor *tensor) {
  ol_text key = {0};
  ol_text_add(&key, OL_PEFT_PREFIX "%s%s%s", module, wrapper, ending);
  ol_status status =
      key.failed ? ol_out_of_memory() : ol_tensor_set_add(&w->tensors, key.chars, tensor);
  ol_text_release(&key);
  return status;
}

static ol_status add_pair(writer *w, const ol_adapter_entry *entry) {
  OL_TRY(add_tensor(w, entry->name, "", OL_LORA_DOWN(entry->is_embedding), entry->down));
  return add_tensor(w, entry->name, "", OL_LORA_UP(entry->is_embedding), entry->up);
}

/* PEFT wants all of a saved module's state, and BatchNorm's includes a count that no result uses.
 */
static ol_status add_batch_count(writer *w, const char *module) {
  ol_tensor *zero;
  OL_TRY(ol_tensor_from_data(&(ol_type){.dtype = ORLOP_INT64}, NULL, &zero));
  ol_status status = add_tensor(w, module, "", ".num_batches_tracked", zero);
  ol_tensor_release(zero);
  return status;
}

/* A product with its bias is all of a module. Of any other, there may be more than is here. */
static ol_status is_whole_module(writer *w, const char *module, bool *is_whole) {
  const char *weight_name = ol_arena_concat(&w->arena, module, ".weight");
  const char *bias_name = ol_arena_concat(&w->arena, module, ".bias");
  if (!weight_name || !bias_name) return ol_out_of_memory();
  const ol_adapter_entry *weight = ol_map_get(&w->entries_by_name, weight_name);
  *is_whole = weight && weight->value && weight->value->type.rank >= 2 &&
              ol_map_get(&w->entries_by_name, bias_name);
  return NULL;
}

static ol_status save_module(writer *w, const char *module) {
  if (ol_map_get(&w->saved_modules, module)) return NULL;
  bool added = ol_map_put(&w->saved_modules, &w->arena, module, w) &&
               OL_PUSH(&w->arena, w->extras.modules_to_save, module);
  return added ? NULL : ol_out_of_memory();
}

/* What is in no saved module, PEFT loads over the base model's own parameter. */
static ol_status add_replacement(writer *w, const ol_adapter_entry *entry) {
  const char *parameter = strrchr(entry->name, '.');
  if (!parameter || !(entry->saved_module || ol_is_weight_or_bias(entry->name))) {
    return ol_error(ORLOP_UNSUPPORTED,
                    "PEFT's format cannot hold '%s', which is not a module's weight or bias",
                    entry->name);
  }
  const char *module =
      ol_arena_substring(&w->arena, entry->name, (size_t)(parameter - entry->name));
  if (!module) return ol_out_of_memory();
  bool is_adapted = ol_map_get(&w->entries_by_name, module) != NULL;
  const char *saved = entry->saved_module;
  if (!saved && !is_adapted) {
    bool is_whole;
    OL_TRY(is_whole_module(w, module, &is_whole));
    if (is_whole) saved = module;
  }
  if (saved) {
    OL_TRY(save_module(w, saved));
    if (strcmp(parameter, ".running_mean") == 0) OL_TRY(add_batch_count(w, module));
  } else if (ol_ends_with(parameter, "bias")) {
    w->extras.has_biases = true;
    if (!is_adapted) w->extras.has_other_biases = true;
  }
  return add_tensor(w, module, is_adapted ? ".base_layer" : "", parameter, entry->value);
}

ol_status ol_adapter_write(const ol_adapter *adapter, ol_sink *weights, ol_sink *config) {
  writer w = {adapter};
  ol_status status = index_entries(&w);
  for (size_t i = 0; i < adapter->entries.count && !status; i++) {
    const ol_adapter_entry *entry = &adapter->entries.items[i];
    status = entry->kind == OL_LOW_RANK ? add_pair(&w, entry) : add_replacement(&w, entry);
  }
  if (!status) status = ol_tensor_set_add_metadata(&w.tensors, "format", "pt");
  if (!status) ol_safetensors_write(weights, &w.tensors);
  if (!status && !weights->status) status = ol_peft_config_write(adapter, &w.extras, config);
  ol_tensor_set_clear(&w.tensors);
  ol_arena_release(&w.arena);
  return status;
}

static ol_status write_files(const ol_adapter *adapter, const char *weights_path,
                             const char *config_path) {
  ol_sink weights;
  ol_sink config;
  ol_sink_open_file(&weights, weights_path);
  ol_sink_open_file(&config, config_path);
  ol_sink_fail(&config, ol_adapter_write(adapter, &weights, &config));
  return ol_sink_finish_pair(&config, &weights);
}

ol_status ol_adapter_save(const ol_adapter *adapter, const char *folder) {
  ol_arena arena = {0};
  const char *weights = ol_arena_concat(&arena, folder, "/" OL_PEFT_WEIGHTS);
  const char *config = ol_arena_concat(&arena, folder, "/" OL_PEFT_CONFIG);
  bool is_new = !ol_path_is_folder(folder);
  ol_status status = weights && config ? NULL : ol_out_of_memory();
  if (!status && is_new) status = ol_path_make_folder(folder);
  if (!status) {
    status = write_files(adapter, weights, config);
    if (status && is_new) ol_path_remove_empty_folder(folder);
  }
  ol_arena_release(&arena);
  return status;
}
