/* A trainer's current values as an adapter: its pairs, and all else that may differ from the base.
 */

#include "graph/nodes.h"
#include "lora/convert.h"
#include "lora/sites/names.h"
#include "train/trainer.h"

typedef struct {
  const ol_trainer *t;
  ol_adapter *adapter;
  ol_arena scratch;
  const ol_tensor **changed; /* by id: the trainer's own elements, where it has any */
  bool *is_held;             /* by id: by an entry of the adapter that training began with */
  ol_map added;              /* the names of the replacements */
} collector;

static const ol_value *find(const collector *c, const char *name) {
  return ol_graph_find(c->t->lora.adapted->graph, name);
}

static void mark_store(collector *c, const ol_value_list *values, const ol_store *store) {
  for (size_t i = 0; i < values->count; i++) {
    const ol_value *value = values->items[i];
    c->changed[value->id] = store->count ? store->tensors[i] : value->constant;
  }
}

static bool mark_changed(collector *c) {
  const ol_trainer *t = c->t;
  size_t count = t->lora.adapted->graph->values.count;
  c->changed = OL_NEW(&c->scratch, const ol_tensor *, count);
  c->is_held = OL_NEW(&c->scratch, bool, count);
  if (!c->changed || !c->is_held) return false;
  for (size_t i = 0; i < t->overrides.tensors.count; i++) {
    ol_named_tensor entry = t->overrides.tensors.items[i];
    c->changed[find(c, entry.name)->id] = entry.tensor;
  }
  mark_store(c, &t->selection.parameters, &t->weights);
  mark_store(c, &t->selection.statistics, &t->statistics);
  return true;
}

/* A float32 copy of an initializer as it is now. */
static ol_status copy_current(const collector *c, const char *name, bool transposes,
                              ol_tensor **copy) {
  const ol_value *value = find(c, name);
  const ol_tensor *source = c->changed[value->id] ? c->changed[value->id] : value->constant;
  return transposes ? ol_transpose_weight(source, copy)
                    : ol_copy_weight(source, ORLOP_FLOAT32, copy);
}

static ol_status add_held(collector *c, ol_adapter_entry entry, const ol_lora_holder *holder) {
  ol_tensor *copies[2] = {0};
  ol_status status = NULL;
  if (holder->down) {
    status = copy_current(c, holder->down, false, &copies[0]);
    if (!status) status = copy_current(c, holder->up, false, &copies[1]);
    entry.down = copies[0];
    entry.up = copies[1];
  } else if (holder->value) {
    status = copy_current(c, holder->value, holder->is_transposed, &copies[0]);
    entry.value = copies[0];
  }
  if (!status) status = ol_adapter_add(c->adapter, &entry);
  ol_tensors_release(copies, OL_COUNT(copies));
  return status;
}

/* ---- Weights of the base ---- */

static ol_status add_whole(collector *c, ol_adapter_entry entry, const ol_value *value,
                           bool transposes) {
  if (!entry.name) return ol_out_of_memory();
  if (c->is_held[value->id] || ol_map_get(&c->added, entry.name)) return NULL;
  if (!ol_map_put(&c->added, &c->scratch, entry.name, c)) return ol_out_of_memory();
  entry.kind = OL_REPLACEMENT;
  entry.key = entry.name;
  return add_held(c, entry, &(ol_lora_holder){.value = value->name, .is_transposed = transposes});
}

static bool has_branch(const ol_lora *lora, const ol_site *site) {
  for (size_t i = 0; i < lora->fitted->changes.count; i++) {
    const ol_change *change = &lora->fitted->changes.items[i];
    if (change->site == site && change->entry->kind == OL_LOW_RANK) return true;
  }
  return false;
}

static bool is_float_initializer(const collector *c, const ol_value *value) {
  const ol_graph *graph = c->t->lora.sites.model->graph;
  return value->constant && ol_graph_find(graph, value->name) == value &&
         ol_dtype_in(value->constant->type.dtype, OL_TRAINED_TYPES);
}

/* PEFT needs the bias of a module that it takes whole, and ignores one that the module lacks. So a
 * site gets zeros where an exporter may have dropped them: from a node's inputs, or as a number. */
static ol_status add_dropped_bias(collector *c, ol_adapter_entry entry, const ol_site *site) {
  bool may_be_dropped = !ol_node_is(site->node, "MatMul") || site->outputs == 1;
  if (!site->lacks_bias || !may_be_dropped || ol_map_get(&c->added, entry.name)) return NULL;
  if (!ol_map_put(&c->added, &c->scratch, entry.name, c)) return ol_out_of_memory();
  entry.kind = OL_REPLACEMENT;
  entry.key = entry.name;
  OL_TRY(ol_tensor_from_data(&(ol_type){ORLOP_FLOAT32, 1, {site->outputs}}, NULL, &entry.value));
  ol_status status = ol_adapter_add(c->adapter, &entry);
  ol_tensor_release(entry.value);
  return status;
}

/* `value` is the site's weight or bias. PEFT takes the module whole, unless it has a pair. */
static ol_status add_layer(collector *c, const ol_site *site, const ol_value *value) {
  const ol_lora *lora = &c->t->lora;
  const char *module = ol_own_module(&lora->sites, site);
  bool transposes = ol_stores_transpose(lora->start, site);
  if (!module) {
    bool is_weight = value == site->weight;
    const char *target = is_weight ? ol_site_target(&lora->sites, site) : value->name;
    return add_whole(c, (ol_adapter_entry){.name = target, .target = target}, value,
                     is_weight && transposes);
  }
  bool is_whole = site->is_plain && is_float_initializer(c, site->weight) &&
                  (!site->bias || is_float_initializer(c, site->bias)) && !has_branch(lora, site);
  ol_adapter_entry entry = {.saved_module = is_whole ? module : NULL};
  if (is_whole || value == site->weight) {
    entry.name = ol_arena_concat(&c->scratch, module, ".weight");
    OL_TRY(add_whole(c, entry, site->weight, transposes));
  }
  if (!is_whole && value != site->bias) return NULL;
  entry.name = ol_arena_concat(&c->scratch, module, ".bias");
  if (!entry.name) return ol_out_of_memory();
  return site->bias ? add_whole(c, entry, site->bias, false) : add_dropped_bias(c, entry, site);
}

/* The length of the module's name, if the value is called like a normalization's parameter. */
static size_t module_length(const char *name) {
  static const char *const endings[] = {".weight", ".bias", ".running_mean", ".running_var"};
  size_t length = 0;
  for (size_t i = 0; !length && i < OL_COUNT(endings); i++)
    length = ol_stem_length(name, endings[i]);
  return length;
}

static ol_status add_other(collector *c, const ol_value *value) {
  size_t length = module_length(value->name);
  if (!length) {
    ol_adapter_entry entry = {.name = value->name, .target = value->name};
    return add_whole(c, entry, value, false);
  }
  const char *module = ol_arena_substring(&c->scratch, value->name, length);
  if (!module) return ol_out_of_memory();
  const ol_value_list *initializers = &c->t->lora.sites.model->graph->initializers;
  for (size_t i = 0; i < initializers->count; i++) {
    const ol_value *sibling = initializers->items[i];
    if (!ol_in_same_module(value->name, sibling->name) || !module_length(sibling->name)) continue;
    if (!is_float_initializer(c, sibling)) continue;
    ol_adapter_entry entry = {.name = sibling->name, .saved_module = module};
    OL_TRY(add_whole(c, entry, sibling, false));
  }
  return NULL;
}

static ol_status add_changed(collector *c, const ol_value *value) {
  const ol_sites *sites = &c->t->lora.sites;
  bool is_of_layer = false;
  for (size_t i = 0; i < sites->items.count; i++) {
    const ol_site *site = &sites->items.items[i];
    if (site->weight != value && site->bias != value) continue;
    OL_TRY(add_layer(c, site, value));
    is_of_layer = true;
  }
  return is_of_layer ? NULL : add_other(c, value);
}

static ol_status collect(collector *c) {
  const ol_lora *lora = &c->t->lora;
  OL_TRY(ol_trainer_fetch(c->t, /*with_progress=*/false));
  if (!c->adapter || !mark_changed(c)) return ol_out_of_memory();
  c->adapter->fan_in_fan_out = lora->start->fan_in_fan_out;
  for (size_t i = 0; i < lora->start->entries.count; i++) {
    const ol_adapter_entry *entry = &lora->start->entries.items[i];
    const ol_lora_holder *holder = &lora->holders[i];
    OL_TRY(add_held(c, *entry, holder));
    if (!holder->value) continue;
    c->is_held[find(c, holder->value)->id] = true;
    if (!ol_map_put(&c->added, &c->scratch, entry->name, c)) return ol_out_of_memory();
  }
  const ol_value_list *initializers = &lora->sites.model->graph->initializers;
  for (size_t i = 0; i < initializers->count; i++) {
    const ol_value *value = initializers->items[i];
    if (c->changed[value->id] && !c->is_held[value->id]) OL_TRY(add_changed(c, value));
  }
  return NULL;
}

ol_status ol_trainer_adapter(const ol_trainer *t, ol_adapter **adapter) {
  collector c = {t, ol_adapter_create()};
  ol_status status = collect(&c);
  ol_arena_release(&c.scratch);
  if (status) ol_adapter_release(c.adapter);
  *adapter = status ? NULL : c.adapter;
  return status;
}
