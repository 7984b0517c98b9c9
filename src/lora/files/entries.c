#include "lora/files/entries.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "lora/convert.h"
#include "lora/files/keys.h"

#define WEIGHT_TYPES (OL_FLOAT_TYPES | OL_HALF_TYPES)

/* The tensors that make one entry, by their roles. */
typedef struct {
  ol_key key;
  const ol_named_tensor *tensors[OL_KEY_IDLE];
} group;

typedef struct {
  const ol_adapter_source *source;
  ol_arena *arena;
  OL_LIST(group *) groups;
  ol_map groups_by_name;
} reader;

static bool are_equal(const ol_tensor *a, const ol_tensor *b) {
  return a->type.dtype == b->type.dtype && ol_shapes_equal(&a->type, &b->type) &&
         memcmp(a->data, b->data, ol_type_size(&a->type)) == 0;
}

static ol_status add_to_group(reader *r, const ol_named_tensor *item, size_t part_length) {
  ol_key key;
  OL_TRY(ol_key_parse(r->arena, item->name, part_length, &key));
  if (key.role == OL_KEY_IDLE) return NULL;
  group *g = ol_map_get(&r->groups_by_name, key.name);
  if (!g) {
    g = ol_arena_copy(r->arena, &(group){key}, 1, sizeof *g);
    if (!g || !OL_PUSH(r->arena, r->groups, g) ||
        !ol_map_put(&r->groups_by_name, r->arena, key.name, g)) {
      return ol_out_of_memory();
    }
  }
  /* PEFT writes a bias twice if both `bias` and `modules_to_save` ask for it. */
  const ol_named_tensor *rival = g->tensors[key.role];
  if (rival && !are_equal(rival->tensor, item->tensor)) {
    return ol_error(ORLOP_INVALID_DATA, "it has the same place as '%s'", rival->name);
  }
  if (key.role == OL_KEY_DOWN) g->key = key;
  g->tensors[key.role] = item;
  return NULL;
}

static ol_status group_tensors(reader *r) {
  const ol_adapter_source *source = r->source;
  for (size_t i = 0; i < source->set->tensors.count; i++) {
    const ol_named_tensor *item = &source->set->tensors.items[i];
    size_t length = ol_key_part_length(item->name, source->has_own_config);
    if (length && (strlen(source->part) != length || !ol_after_prefix(item->name, source->part))) {
      continue;
    }
    ol_status status = add_to_group(r, item, length);
    OL_TRY(OL_ANNOTATE(status, "tensor '%s'", item->name));
  }
  return NULL;
}

static ol_status add_whole(ol_adapter_entry entry, const ol_named_tensor *item,
                           ol_adapter *adapter) {
  entry.key = item->name;
  OL_TRY(ol_tensor_from_data(&item->tensor->type, item->tensor->data, &entry.value));
  ol_status status = ol_adapter_add(adapter, &entry);
  ol_tensor_release(entry.value);
  return status;
}

/* The length of the outermost module around a parameter that `modules_to_save` names, or 0. Like
 * PEFT, this goes by the end of a module's name, wherever its dots are. */
static size_t saved_module_length(const ol_peft_config *config, const char *name) {
  for (const char *dot = strchr(name, '.'); config && dot; dot = strchr(dot + 1, '.')) {
    size_t length = (size_t)(dot - name);
    for (size_t i = 0; i < config->modules_to_save.count; i++) {
      const char *ending = config->modules_to_save.items[i];
      if (strlen(ending) <= length && ol_after_prefix(dot - strlen(ending), ending)) return length;
    }
  }
  return 0;
}

static ol_status add_replacement(reader *r, const char *name, const ol_named_tensor *item,
                                 ol_adapter *adapter) {
  ol_adapter_entry entry = {.kind = OL_REPLACEMENT, .name = name};
  size_t length = saved_module_length(r->source->config, name);
  if (length) {
    entry.saved_module = ol_arena_substring(r->arena, name, length);
    if (!entry.saved_module) return ol_out_of_memory();
  } else if (!ol_is_weight_or_bias(name)) {
    return ol_error(ORLOP_UNSUPPORTED,
                    "tensor '%s' is neither a weight, a bias nor one of the 'modules_to_save'",
                    item->name);
  }
  return add_whole(entry, item, adapter);
}

static ol_status check_pair(const ol_type *down, const ol_type *up) {
  if (!ol_dtype_in(down->dtype, WEIGHT_TYPES) || !ol_dtype_in(up->dtype, WEIGHT_TYPES)) {
    return ol_error(ORLOP_UNSUPPORTED, "its pair is %s and %s, not floats of 16 bits or more",
                    ol_describe(down).text, ol_describe(up).text);
  }
  if (down->rank >= 2 && up->rank == down->rank && ol_type_count(down) && ol_type_count(up) &&
      ol_type_span(up, 2, up->rank) == 1) {
    /* In a convolution with groups, `up` has one group's share of the rank. */
    bool is_grouped = up->rank > 2 && down->dims[0] % up->dims[1] == 0;
    if (is_grouped || down->dims[0] == up->dims[1]) return NULL;
  }
  return ol_error(ORLOP_INVALID_DATA,
                  "%s and %s are no low-rank pair, which is [rank, inputs, ...] and "
                  "[outputs, rank, 1...]",
                  ol_describe(down).text, ol_describe(up).text);
}

static ol_status read_alpha(const ol_named_tensor *item, double *alpha) {
  const ol_type *type = &item->tensor->type;
  if (ol_type_count(type) != 1 || !ol_dtype_in(type->dtype, WEIGHT_TYPES | OL_INTEGER_TYPES)) {
    return ol_error(ORLOP_INVALID_DATA, "its alpha is %s, not one number", ol_describe(type).text);
  }
  ol_tensor *number;
  OL_TRY(ol_copy_weight(item->tensor, ORLOP_FLOAT64, &number));
  *alpha = *(const double *)number->data;
  ol_tensor_release(number);
  return NULL;
}

static ol_status find_alpha(const reader *r, const group *g, double rank, double *alpha) {
  const ol_peft_config *config = r->source->config;
  const ol_adapter_options *options = r->source->options;
  if (g->tensors[OL_KEY_ALPHA]) {
    OL_TRY(read_alpha(g->tensors[OL_KEY_ALPHA], alpha));
    if (*alpha == 0 && g->key.has_underscores) *alpha = rank; /* as in kohya's scripts */
    return NULL;
  }
  if (config) {
    ol_peft_setting setting = config->alpha;
    if (!config->has_alpha && options->has_alpha) setting.usual = options->alpha;
    return ol_peft_setting_for(&setting, g->key.name, alpha);
  }
  *alpha = options->has_alpha ? options->alpha : rank;
  if (options->has_alpha || !g->key.needs_alpha) return NULL;
  return ol_error(ORLOP_INVALID_ARGUMENT,
                  "PEFT keeps alpha in " OL_PEFT_CONFIG ", so give that config or an alpha");
}

static ol_status find_scale(const reader *r, const group *g, float *scale) {
  const ol_peft_config *config = r->source->config;
  double rank = (double)g->tensors[OL_KEY_DOWN]->tensor->type.dims[0];
  double declared = rank;
  if (config) OL_TRY(ol_peft_setting_for(&config->rank, g->key.name, &declared));
  if (declared != 0 && declared != rank) {
    return ol_error(ORLOP_INVALID_DATA, "its rank is %g, but the config says %g", rank, declared);
  }
  double alpha = 0;
  OL_TRY(find_alpha(r, g, rank, &alpha));
  *scale = (float)(alpha / (config && config->use_rslora ? sqrt(rank) : rank));
  return isfinite(*scale) ? NULL : ol_error(ORLOP_INVALID_DATA, "its alpha is %g", alpha);
}

static ol_status add_pair(const reader *r, const group *g, ol_adapter *adapter) {
  const ol_named_tensor *down = g->tensors[OL_KEY_DOWN];
  const ol_named_tensor *up = g->tensors[OL_KEY_UP];
  if (!down || !up) {
    return ol_error(ORLOP_INVALID_DATA, "the %s half of its pair is missing",
                    down ? "up (B)" : "down (A)");
  }
  ol_adapter_entry entry = {.kind = OL_LOW_RANK,
                            .key = g->key.stem,
                            .name = g->key.name,
                            .has_underscores = g->key.has_underscores,
                            .is_embedding = g->key.is_embedding};
  OL_TRY(check_pair(&down->tensor->type, &up->tensor->type));
  OL_TRY(find_scale(r, g, &entry.scale));
  ol_status status = ol_copy_weight(down->tensor, ORLOP_FLOAT32, &entry.down);
  if (!status) status = ol_copy_weight(up->tensor, ORLOP_FLOAT32, &entry.up);
  if (!status) status = ol_adapter_add(adapter, &entry);
  ol_tensor_release(entry.down);
  ol_tensor_release(entry.up);
  return status;
}

static ol_status add_group(reader *r, const group *g, ol_adapter *adapter) {
  const ol_named_tensor *whole = g->tensors[OL_KEY_WHOLE];
  if (whole) OL_TRY(add_replacement(r, g->key.name, whole, adapter));
  const ol_named_tensor *alpha = g->tensors[OL_KEY_ALPHA];
  if (!g->tensors[OL_KEY_DOWN] && !g->tensors[OL_KEY_UP]) {
    if (!alpha) return NULL;
    /* A saved module may have a parameter of its own by that name. */
    const char *name = ol_after_prefix(alpha->name, OL_PEFT_PREFIX);
    if (name) return add_replacement(r, name, alpha, adapter);
  }
  ol_status status = add_pair(r, g, adapter);
  return OL_ANNOTATE(status, "module '%s'", g->key.stem);
}

ol_status ol_add_lora_entries(const ol_adapter_source *source, ol_arena *scratch,
                              ol_adapter *adapter) {
  reader r = {source, scratch};
  OL_TRY(group_tensors(&r));
  for (size_t i = 0; i < r.groups.count; i++) OL_TRY(add_group(&r, r.groups.items[i], adapter));
  adapter->fan_in_fan_out = source->config && source->config->fan_in_fan_out;
  return NULL;
}

ol_status ol_add_feed_entries(const ol_tensor_set *set, ol_adapter *adapter) {
  for (size_t i = 0; i < set->tensors.count; i++) {
    const ol_named_tensor *item = &set->tensors.items[i];
    OL_TRY(add_whole((ol_adapter_entry){.kind = OL_FEED, .name = item->name}, item, adapter));
  }
  return NULL;
}
