#include "lora/files/write_config.h"

#include "formats/safetensors.h"

#ifndef OL_WITH_JANSSON

ol_status ol_peft_config_write(const ol_adapter *adapter, const ol_peft_extras *extras,
                               ol_sink *sink) {
  return ol_safetensors_unavailable();
}

#else

#include <jansson.h>
#include <math.h>

#include "lora/files/patterns.h"

typedef double setting_fn(const ol_adapter_entry *pair);

static double rank_of(const ol_adapter_entry *pair) {
  return (double)pair->down->type.dims[0];
}

/* A whole number, if one gives the same scale. */
static double alpha_of(const ol_adapter_entry *pair) {
  double alpha = (double)pair->scale * rank_of(pair);
  return (float)(round(alpha) / rank_of(pair)) == pair->scale ? round(alpha) : alpha;
}

static json_t *number(double value) {
  bool is_whole = value == round(value) && fabs(value) <= INT32_MAX;
  return is_whole ? json_integer((json_int_t)value) : json_real(value);
}

/* The value of most pairs, where one has a majority, by Boyer and Moore's vote. */
static double usual(const ol_adapter *adapter, setting_fn *setting) {
  double leader = 0;
  size_t lead = 0;
  for (size_t i = 0; i < adapter->entries.count; i++) {
    const ol_adapter_entry *entry = &adapter->entries.items[i];
    if (entry->kind != OL_LOW_RANK) continue;
    if (lead == 0) leader = setting(entry);
    lead = setting(entry) == leader ? lead + 1 : lead - 1;
  }
  return leader;
}

/* Jansson's setters take their value, and fail if it or the container is NULL. */
static bool set(json_t *object, const char *key, json_t *value) {
  return json_object_set_new(object, key, value) == 0;
}

static bool append(json_t *list, const char *text) {
  return json_array_append_new(list, json_string(text)) == 0;
}

static bool add_setting(json_t *config, const char *key, const char *pattern_key,
                        const ol_adapter *adapter, setting_fn *setting) {
  double common = usual(adapter, setting);
  ol_arena arena = {0};
  bool ok = set(config, key, number(common)) && set(config, pattern_key, json_object());
  for (size_t i = 0; i < adapter->entries.count && ok; i++) {
    const ol_adapter_entry *entry = &adapter->entries.items[i];
    if (entry->kind != OL_LOW_RANK || setting(entry) == common) continue;
    const char *pattern = ol_module_pattern_for(&arena, entry->name);
    ok = pattern && set(json_object_get(config, pattern_key), pattern, number(setting(entry)));
  }
  ol_arena_release(&arena);
  return ok;
}

static bool add_modules(json_t *config, const ol_adapter *adapter, const ol_peft_extras *extras) {
  size_t saved = extras->modules_to_save.count;
  bool ok = set(config, "target_modules", json_array()) &&
            set(config, "modules_to_save", saved ? json_array() : json_null());
  for (size_t i = 0; i < adapter->entries.count && ok; i++) {
    const ol_adapter_entry *entry = &adapter->entries.items[i];
    if (entry->kind != OL_LOW_RANK) continue;
    ok = append(json_object_get(config, "target_modules"), entry->name);
  }
  for (size_t i = 0; i < saved && ok; i++) {
    ok = append(json_object_get(config, "modules_to_save"), extras->modules_to_save.items[i]);
  }
  return ok;
}

static int write_piece(const char *text, size_t size, void *sink) {
  ol_sink_write(sink, text, size);
  return 0;
}

ol_status ol_peft_config_write(const ol_adapter *adapter, const ol_peft_extras *extras,
                               ol_sink *sink) {
  const char *bias = extras->has_other_biases ? "all" : extras->has_biases ? "lora_only" : "none";
  json_t *config =
      json_pack("{s:s, s:n, s:b, s:b, s:s}", "peft_type", "LORA", "task_type", "inference_mode",
                true, "fan_in_fan_out", adapter->fan_in_fan_out, "bias", bias);
  bool ok = config && add_setting(config, "r", "rank_pattern", adapter, rank_of) &&
            add_setting(config, "lora_alpha", "alpha_pattern", adapter, alpha_of) &&
            add_modules(config, adapter, extras) &&
            json_dump_callback(config, write_piece, sink, JSON_INDENT(2)) == 0;
  json_decref(config);
  ol_sink_write(sink, "\n", 1);
  return ok ? NULL : ol_out_of_memory();
}

#endif
