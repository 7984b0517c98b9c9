#include "lora/files/config.h"

#include "formats/safetensors.h"

ol_status ol_peft_setting_for(const ol_peft_setting *setting, const char *module, double *value) {
  bool matches = false;
  *value = setting->usual;
  for (size_t i = 0; i < setting->exceptions.count && !matches; i++) {
    OL_TRY(ol_module_pattern_matches(setting->exceptions.items[i].modules, module, &matches));
    if (matches) *value = setting->exceptions.items[i].value;
  }
  return NULL;
}

#ifndef OL_WITH_JANSSON

ol_status ol_peft_config_parse(ol_arena *arena, ol_bytes json, const char *network,
                               ol_peft_config **config) {
  *config = NULL;
  return ol_safetensors_unavailable();
}

#else

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "formats/json.h"

enum { DEFAULT_ALPHA = 8 };

typedef struct {
  const char *name, *meaning;
} term;

/* These describe the adapter, steer its training, or say what its tensors show anyway. */
static const char *const idle_keys[] = {"astra_config",
                                        "auto_mapping",
                                        "base_model_name_or_path",
                                        "bias",
                                        "corda_config",
                                        "eva_config",
                                        "exclude_modules",
                                        "inference_mode",
                                        "layers_pattern",
                                        "loftq_config",
                                        "lora_dropout",
                                        "layers_to_transform",
                                        "lora_ga_config",
                                        "megatron_core",
                                        "merge_weights",
                                        "peft_type",
                                        "peft_version",
                                        "qalora_group_size",
                                        "revision",
                                        "runtime_config",
                                        "target_modules",
                                        "task_type"};

static const term variants[] = {
    {"use_dora", "DoRA"},
    {"lora_bias", "a bias on the low-rank pair"},
    {"layer_replication", "replicated layers"},
    {"trainable_token_indices", "trainable tokens"},
    {"alora_invocation_tokens", "activated LoRA"},
    {"target_parameters", "LoRA on bare parameters"},
    {"use_qalora", "QA-LoRA"},
    {"use_bdlora", "BD-LoRA"},
    {"arrow_config", "Arrow routing"},
    {"ensure_weight_tying", "adapters that follow tied weights"},
    {0},
};

static const term methods[] = {
    {"ADALORA", "AdaLoRA"},
    {"LOHA", "LoHa"},
    {"LOKR", "LoKr"},
    {"PROMPT_TUNING", "prompt tuning"},
    {"PREFIX_TUNING", "prefix tuning"},
    {"P_TUNING", "P-tuning"},
    {0},
};

/* These inits leave the base model as it is. */
static const char *const harmless_inits[] = {"gaussian", "eva", "orthogonal", "mica", "nora"};

static const term inits[] = {
    {"pissa", "PiSSA"},
    {"olora", "OLoRA"},
    {"loftq", "LoftQ"},
    {"corda", "CorDA"},
    {"astra", "Astra"},
    {"lora_ga", "LoRA-GA"},
    {0},
};

/* A name may go on, as "pissa_niter_4" does. */
static const char *meaning_of(const term *terms, const char *name) {
  for (; terms->name; terms++) {
    if (strncasecmp(name, terms->name, strlen(terms->name)) == 0) return terms->meaning;
  }
  return NULL;
}

static bool is_among(const char *name, const char *const *names, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (strcasecmp(name, names[i]) == 0) return true;
  }
  return false;
}

/* Python's truth, which PEFT's switches go by. */
static bool is_set(const json_t *value) {
  return json_is_true(value) || json_number_value(value) != 0 || json_string_length(value) ||
         json_array_size(value) || json_object_size(value);
}

static ol_status expected(const char *key, const char *what) {
  return ol_error(ORLOP_INVALID_DATA, "'%s' must be %s", key, what);
}

static ol_status check_method(const json_t *value) {
  if (!value || json_is_null(value)) return NULL;
  const char *method = json_string_value(value);
  if (!method) return expected("peft_type", "a string");
  if (strcmp(method, "LORA") == 0) return NULL;
  const char *meaning = meaning_of(methods, method);
  return ol_error(ORLOP_UNSUPPORTED, "the method is %s ('%s'), and Orlop implements only LoRA",
                  meaning ? meaning : method, method);
}

static ol_status check_init(const json_t *value) {
  const char *init = json_string_value(value);
  if (!init || is_among(init, harmless_inits, OL_COUNT(harmless_inits))) return NULL;
  const char *meaning = meaning_of(inits, init);
  if (!meaning) {
    return ol_error(ORLOP_UNSUPPORTED,
                    "'init_lora_weights' is '%s', which is unknown and may change the base model",
                    init);
  }
  return ol_error(ORLOP_UNSUPPORTED,
                  "'init_lora_weights' is '%s', and %s changes the base model's weights. Convert "
                  "the adapter with PEFT, or if the model has those weights, set this to true",
                  init, meaning);
}

static ol_status read_number(const char *key, const json_t *value, double *number) {
  *number = json_number_value(value);
  return json_is_number(value) ? NULL : expected(key, "a number");
}

static ol_status read_flag(const char *key, const json_t *value, bool *flag) {
  *flag = json_is_true(value);
  return json_is_boolean(value) ? NULL : expected(key, "true or false");
}

static ol_status read_exceptions(ol_arena *arena, const char *key, json_t *object,
                                 ol_peft_setting *setting) {
  if (!json_is_object(object)) return expected(key, "an object of numbers");
  const char *pattern;
  json_t *value;
  json_object_foreach(object, pattern, value) {
    if (!json_is_number(value)) return expected(key, "an object of numbers");
    ol_peft_exception exception = {.value = json_number_value(value)};
    const char *copy = ol_arena_string(arena, pattern);
    if (!copy) return ol_out_of_memory();
    OL_TRY(ol_module_pattern_compile(arena, copy, &exception.modules));
    if (!OL_PUSH(arena, setting->exceptions, exception)) return ol_out_of_memory();
  }
  return NULL;
}

static ol_status read_modules_to_save(ol_arena *arena, const char *key, const json_t *list,
                                      ol_peft_config *config) {
  if (!json_is_array(list)) return expected(key, "a list of strings");
  for (size_t i = 0; i < json_array_size(list); i++) {
    const char *name = json_string_value(json_array_get(list, i));
    if (!name) return expected(key, "a list of strings");
    name = ol_arena_string(arena, name);
    if (!name || !OL_PUSH(arena, config->modules_to_save, name)) return ol_out_of_memory();
  }
  return NULL;
}

static ol_status read_setting(ol_arena *arena, const char *key, json_t *value,
                              ol_peft_config *config) {
  if (json_is_null(value)) return NULL;
  if (strcmp(key, "r") == 0) return read_number(key, value, &config->rank.usual);
  if (strcmp(key, "lora_alpha") == 0) {
    config->has_alpha = true;
    return read_number(key, value, &config->alpha.usual);
  }
  if (!is_set(value) || is_among(key, idle_keys, OL_COUNT(idle_keys))) return NULL;
  if (strcmp(key, "use_rslora") == 0) return read_flag(key, value, &config->use_rslora);
  if (strcmp(key, "fan_in_fan_out") == 0) return read_flag(key, value, &config->fan_in_fan_out);
  if (strcmp(key, "rank_pattern") == 0) return read_exceptions(arena, key, value, &config->rank);
  if (strcmp(key, "alpha_pattern") == 0) return read_exceptions(arena, key, value, &config->alpha);
  if (strcmp(key, "modules_to_save") == 0) return read_modules_to_save(arena, key, value, config);
  if (strcmp(key, "init_lora_weights") == 0) return check_init(value);

  const char *variant = meaning_of(variants, key);
  if (variant) {
    return ol_error(ORLOP_UNSUPPORTED, "'%s' asks for %s, which Orlop does not implement", key,
                    variant);
  }
  return ol_error(ORLOP_UNSUPPORTED,
                  "'%s' is set, which Orlop does not know. If it cannot change the result, take it "
                  "out of the config",
                  key);
}

/* The key without its network; NULL if it is another network's. */
static const char *own_key(const char *key, const char *network) {
  if (!network || !strchr(key, '.')) return key;
  const char *rest = ol_after_prefix(key, network);
  return rest ? ol_after_prefix(rest, ".") : NULL;
}

static ol_status read_config(ol_arena *arena, json_t *object, const char *network,
                             ol_peft_config **result) {
  ol_peft_config config = {.alpha.usual = DEFAULT_ALPHA};
  bool has_settings = false;
  const char *key;
  json_t *value;
  /* Another method's keys would all be unknown, so its name is the better message. */
  json_object_foreach(object, key, value) {
    const char *own = own_key(key, network);
    if (own && strcmp(own, "peft_type") == 0) OL_TRY(check_method(value));
    if (own) has_settings = true;
  }
  if (!has_settings) return NULL;
  json_object_foreach(object, key, value) {
    const char *own = own_key(key, network);
    if (own) OL_TRY(read_setting(arena, own, value, &config));
  }
  *result = ol_arena_copy(arena, &config, 1, sizeof config);
  return *result ? NULL : ol_out_of_memory();
}

ol_status ol_peft_config_parse(ol_arena *arena, ol_bytes json, const char *network,
                               ol_peft_config **config) {
  *config = NULL;
  json_t *object;
  ol_status status = ol_json_parse_object(json, "the config", &object);
  if (!status) status = read_config(arena, object, network, config);
  json_decref(object);
  return status;
}

#endif
