/* Finding an adapter's files, its format, its network and its config. */
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "formats/ort/adapter.h"
#include "formats/safetensors.h"
#include "lora/files/entries.h"
#include "lora/files/keys.h"
#include "onnx/identify.h"

#define PEFT_PICKLE "adapter_model.bin"
#define DIFFUSERS_WEIGHTS "pytorch_lora_weights.safetensors"
#define DIFFUSERS_METADATA "lora_adapter_metadata"

typedef OL_LIST(const char *) names;

static ol_status list_parts(const ol_adapter_source *source, ol_arena *arena, names *parts) {
  ol_map seen = {0};
  for (size_t i = 0; i < source->set->tensors.count; i++) {
    const char *key = source->set->tensors.items[i].name;
    size_t length = ol_key_part_length(key, source->has_own_config);
    if (!length || ol_map_get_bytes(&seen, (ol_bytes){key, length})) continue;
    char *part = ol_arena_substring(arena, key, length);
    if (!part || !ol_map_put_bytes(&seen, arena, (ol_bytes){key, length}, part) ||
        !OL_PUSH(arena, *parts, part)) {
      return ol_out_of_memory();
    }
  }
  return NULL;
}

/* "lora_unet", "lora_unet_" and "unet" all name kohya's UNet. */
static bool names_part(const char *wanted, const char *part) {
  const char *rest = ol_after_prefix(wanted, part);
  if (!rest && ol_after_prefix(part, "lora_")) {
    rest = ol_after_prefix(wanted, ol_after_prefix(part, "lora_"));
  }
  return rest && (!*rest || strcmp(rest, "_") == 0 || strcmp(rest, ".") == 0);
}

static ol_status choose_part(ol_adapter_source *source, ol_arena *arena) {
  const char *wanted = source->options->part;
  names parts = {0};
  OL_TRY(list_parts(source, arena, &parts));
  for (size_t i = 0; i < parts.count; i++) {
    if (wanted ? names_part(wanted, parts.items[i]) : parts.count == 1) {
      source->part = parts.items[i];
      return NULL;
    }
  }
  if (parts.count == 0) return NULL;

  ol_text text = {0};
  if (wanted) {
    ol_text_add(&text, "there is no part '%s'; the file has", wanted);
  } else {
    ol_text_add(&text, "the file adapts several networks, so choose one part of");
  }
  for (size_t i = 0; i < parts.count; i++) {
    ol_text_add(&text, "%s '%s'", i ? "," : "", parts.items[i]);
  }
  return ol_text_to_error(&text, ORLOP_INVALID_ARGUMENT);
}

/* What follows `module` and a dot; NULL if `name` is not within it. */
static const char *name_within(const char *name, const char *module) {
  const char *rest = name ? ol_after_prefix(name, module) : NULL;
  if (!rest || ol_ends_with(module, ".")) return rest;
  return *rest == '.' ? rest + 1 : NULL;
}

/* Makes it an adapter of one of its modules, such as the model within a wrapper. */
static ol_status narrow_to_module(ol_adapter *adapter, const char *module) {
  if (adapter->entries.count == 0) return NULL;
  ol_adapter_entry *entries = adapter->entries.items;
  const char *first = entries[0].name;
  size_t kept = 0;
  for (size_t i = 0; i < adapter->entries.count; i++) {
    ol_adapter_entry entry = entries[i];
    entry.name = name_within(entry.name, module);
    entry.saved_module = name_within(entry.saved_module, module);
    if (entry.name) {
      entries[kept++] = entry;
    } else {
      ol_adapter_entry_release(&entry);
    }
  }
  adapter->entries.count = kept;
  if (kept) return NULL;
  return ol_error(ORLOP_INVALID_ARGUMENT, "there is no part '%s'; the file's first name is '%s'",
                  module, first);
}

static ol_status read_lora(const ol_tensor_set *set, const ol_adapter_options *options,
                           ol_arena *arena, ol_adapter *adapter) {
  ol_bytes json = options->config;
  ol_adapter_source source = {.set = set, .has_own_config = json.data != NULL, .options = options};
  OL_TRY(choose_part(&source, arena));
  const char *stored = ol_tensor_set_find_metadata(set, DIFFUSERS_METADATA);
  if (!json.data && stored) json = (ol_bytes){stored, strlen(stored)};
  ol_peft_config *config = NULL;
  if (json.data) OL_TRY(ol_peft_config_parse(arena, json, source.part, &config));
  source.config = config;
  OL_TRY(ol_add_lora_entries(&source, arena, adapter));
  return options->part && !source.part ? narrow_to_module(adapter, options->part) : NULL;
}

static ol_status apply_mapping(ol_mapping mapping, ol_adapter *adapter) {
  const char *target = ol_arena_string(&adapter->arena, mapping.target);
  if (!target) return ol_out_of_memory();
  for (size_t i = 0; i < adapter->entries.count; i++) {
    ol_adapter_entry *entry = &adapter->entries.items[i];
    if (strcmp(entry->name, mapping.module) == 0 || strcmp(entry->key, mapping.module) == 0) {
      entry->target = target;
      return NULL;
    }
  }
  return ol_error(ORLOP_INVALID_ARGUMENT,
                  "the map names '%s', which the adapter lacks; its first name is '%s'",
                  mapping.module, adapter->entries.items[0].name);
}

static ol_status refuse_pickle(void) {
  return ol_error(ORLOP_UNSUPPORTED, "the weights are a PyTorch pickle, such as " PEFT_PICKLE
                                     ", which Orlop does not read; save them as safetensors");
}

static ol_status refuse_format(ol_bytes file) {
  if (file.size == 0) return ol_error(ORLOP_INVALID_DATA, "the file is empty");
  const char *what = ol_identify_file(file);
  if (what && strstr(what, "PyTorch")) return refuse_pickle();
  if (what) return ol_error(ORLOP_INVALID_DATA, "this is %s, not an adapter", what);
  return ol_error(ORLOP_INVALID_DATA, "this is neither a safetensors file nor an .onnx_adapter");
}

static ol_status read_entries(ol_buffer *file, const ol_adapter_options *options,
                              ol_adapter *adapter) {
  ol_bytes bytes = {file->data, file->size};
  ol_tensor_set set = {0};
  ol_arena scratch = {0};
  ol_status status;
  if (ol_is_ort_adapter(bytes)) {
    if (options->config.data || options->has_alpha || options->part) {
      return ol_error(ORLOP_INVALID_ARGUMENT, "an .onnx_adapter has no config, alpha or parts");
    }
    status = ol_ort_adapter_read(file, &set);
    if (!status) status = ol_add_feed_entries(&set, adapter);
  } else if (ol_is_safetensors(bytes)) {
    status = ol_safetensors_read(file, &set);
    if (!status) status = read_lora(&set, options, &scratch, adapter);
  } else {
    status = refuse_format(bytes);
  }
  ol_arena_release(&scratch);
  ol_tensor_set_clear(&set);
  return status;
}

ol_status ol_adapter_read(ol_bytes file, const ol_adapter_options *options, ol_adapter **result) {
  *result = NULL;
  ol_buffer *buffer;
  OL_TRY(ol_buffer_borrow(file.data, file.size, NULL, NULL, &buffer));
  ol_adapter *adapter = ol_adapter_create();
  ol_status status = adapter ? read_entries(buffer, options, adapter) : ol_out_of_memory();
  ol_buffer_release(buffer);
  if (!status && adapter->entries.count == 0) {
    status = ol_error(ORLOP_INVALID_DATA, "the file holds no weights");
  }
  for (size_t i = 0; i < options->map.count && !status; i++) {
    status = apply_mapping(options->map.items[i], adapter);
  }
  if (status) ol_adapter_release(adapter);
  *result = status ? NULL : adapter;
  return status;
}

/* *path is NULL if the folder has no such file. */
static ol_status look_in(ol_arena *arena, const char *folder, const char *name, const char **path) {
  *path = ol_arena_concat(arena, folder, name);
  if (!*path) return ol_out_of_memory();
  if (!ol_path_exists(*path)) *path = NULL;
  return NULL;
}

static ol_status find_weights(ol_arena *arena, const char *folder, const char **weights) {
  static const char *const candidates[] = {OL_PEFT_WEIGHTS, DIFFUSERS_WEIGHTS, PEFT_PICKLE};
  for (size_t i = 0; i < OL_COUNT(candidates); i++) {
    OL_TRY(look_in(arena, folder, candidates[i], weights));
    if (*weights) return NULL;
  }
  return ol_error(ORLOP_IO_ERROR, "the folder '%s' has no " OL_PEFT_WEIGHTS, folder);
}

/* A config that merely lies beside a file of another name need not be that file's. */
static ol_status find_files(ol_arena *arena, const char *path, const char **weights,
                            const char **config) {
  bool is_folder = ol_path_is_folder(path);
  const char *folder = is_folder ? ol_arena_concat(arena, path, "/") : ol_path_folder(arena, path);
  if (!folder) return ol_out_of_memory();
  *weights = path;
  if (!is_folder && ol_ends_with(path, ".json")) *config = path;
  if (is_folder || *config) OL_TRY(find_weights(arena, folder, weights));
  if (*config || strcmp(ol_path_name(*weights), OL_PEFT_WEIGHTS) != 0) return NULL;
  return look_in(arena, folder, OL_PEFT_CONFIG, config);
}

ol_status ol_adapter_load(const char *path, const ol_adapter_options *given, ol_adapter **adapter) {
  *adapter = NULL;
  ol_arena scratch = {0};
  ol_adapter_options options = *given;
  const char *weights_path = NULL;
  const char *config_path = NULL;
  ol_bytes weights = {0};
  ol_bytes config = {0};
  ol_status status = find_files(&scratch, path, &weights_path, &config_path);
  if (!status && config_path && !options.config.data) {
    status = ol_file_map(config_path, &config);
    options.config = config;
  }
  if (!status) status = ol_file_map(weights_path, &weights);
  if (!status) {
    status = ol_adapter_read(weights, &options, adapter);
    status = OL_ANNOTATE(status, "reading '%s'", path);
  }
  ol_file_unmap(weights);
  ol_file_unmap(config);
  ol_arena_release(&scratch);
  return status;
}
