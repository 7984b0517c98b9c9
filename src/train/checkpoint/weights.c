/* Matches a file's weights with a trainer's model, and refuses those of another model. */
#include "lora/convert.h"
#include "ops/common.h"
#include "train/checkpoint/format.h"
#include "train/selection/roles.h"

#define LOADED_FLOAT_TYPES (OL_TRAINED_TYPES | OL_FLOAT8_TYPES)

#define OTHER_MODEL(...) \
  ol_add_context(OL_BAD_INPUT(__VA_ARGS__), "the checkpoint is of another model")

typedef enum { FROZEN, TRAINED, STATISTIC } holding;

/* What the file and the trainer have for one of the model's initializers. */
typedef struct {
  const ol_value *value;
  holding held;
  const ol_tensor *saved;
  const char *frozen; /* if it was frozen: its digest, unless it is saved */
} weight;

typedef struct {
  const ol_trainer *t;
  const ol_tensor_set *file;
  ol_strictness match;
  weight *weights; /* by id */
  ol_loaded_weights *loaded;
} matcher;

static bool is_float(const ol_tensor *tensor) {
  return ol_dtype_in(tensor->type.dtype, LOADED_FLOAT_TYPES);
}

/* NULL if the model has no such initializer. */
static weight *find_weight(const matcher *m, const char *name) {
  const ol_value *value = ol_graph_find(m->t->engine.model->graph, name);
  return value && m->weights[value->id].value ? &m->weights[value->id] : NULL;
}

static ol_status extra_weight(const char *name) {
  return OTHER_MODEL("it has a weight '%s', which the model lacks", name);
}

static ol_status place_tensor(matcher *m, ol_named_tensor entry) {
  const char *name = ol_after_prefix(entry.name, OL_NAME_WEIGHT);
  if (!name && ol_after_prefix(entry.name, OL_NAME_PREFIX)) return NULL;
  if (!name) name = entry.name;
  weight *w = find_weight(m, name);
  /* Frameworks save counters and index tables, which their exporters leave out. */
  if (!w) return m->match == OL_MATCH_PLAIN && !is_float(entry.tensor) ? NULL : extra_weight(name);

  w->saved = entry.tensor;
  const ol_tensor *own = w->value->constant;
  bool converts = own->type.dtype == w->saved->type.dtype || (is_float(own) && is_float(w->saved));
  if (converts && ol_shapes_equal(&own->type, &w->saved->type)) return NULL;
  return OTHER_MODEL("its '%s' is %s, but the model's is %s", name,
                     ol_describe(&w->saved->type).text, ol_describe(&own->type).text);
}

static ol_status place_entries(matcher *m) {
  for (size_t i = 0; i < m->file->tensors.count; i++)
    OL_TRY(place_tensor(m, m->file->tensors.items[i]));
  for (size_t i = 0; i < m->file->metadata.count; i++) {
    ol_metadata entry = m->file->metadata.items[i];
    const char *name = ol_after_prefix(entry.key, OL_KEY_FROZEN);
    if (!name) continue;
    weight *w = find_weight(m, name);
    if (!w) return extra_weight(name);
    w->frozen = entry.value;
  }
  return NULL;
}

static bool have_same_bits(const ol_tensor *a, const ol_tensor *b) {
  bool same =
      a->type.dtype == b->type.dtype && memcmp(a->data, b->data, ol_type_size(&a->type)) == 0;
  ol_tensor_evict(a);
  ol_tensor_evict(b);
  return same;
}

/* Only a weight that differs from the model's takes memory. */
static ol_status take_frozen(matcher *m, const weight *w) {
  const ol_tensor *own = w->value->constant;
  if (have_same_bits(w->saved, own)) return NULL;
  ol_tensor *copy;
  OL_TRY(ol_copy_weight(w->saved, own->type.dtype, &copy));
  ol_tensor_evict(w->saved);
  copy->read_only = true;
  ol_status status = NULL;
  if (!have_same_bits(copy, own))
    status = ol_tensor_set_add(&m->loaded->overrides, w->value->name, copy);
  ol_tensor_release(copy);
  return status;
}

static bool has_digest(const ol_tensor *tensor, const char *digest) {
  return tensor && strcmp(ol_weight_digest(tensor).text, digest) == 0;
}

/* For a weight whose elements are not in the file. */
static ol_status take_unsaved(matcher *m, const weight *w, ol_role role) {
  const char *name = w->value->name;
  const ol_tensor *own = w->value->constant;
  ol_tensor *override = ol_tensor_set_find(&m->t->overrides, name);
  bool keeps_override;
  if (w->frozen) {
    keeps_override = !has_digest(own, w->frozen);
    if (keeps_override && !has_digest(override, w->frozen))
      return OTHER_MODEL("it was trained with other values of the frozen weight '%s'", name);
  } else {
    keeps_override = m->match == OL_MATCH_PLAIN;
    /* A checkpoint need not mention a lone number that did not train. */
    bool is_needed = m->match == OL_MATCH_PLAIN
                         ? w->held != FROZEN
                         : w->held == STATISTIC || ((w->held || role == OL_ROLE_WEIGHT) &&
                                                    ol_type_count(&own->type) > 1);
    if (is_needed) return OTHER_MODEL("it lacks the weight '%s'", name);
  }
  m->loaded->sources[w->value->id] = own;
  bool adds = keeps_override && override;
  return adds ? ol_tensor_set_add(&m->loaded->overrides, name, override) : NULL;
}

static ol_status check_graph(const matcher *m, ol_arena *arena) {
  const ol_graph *graph = m->t->engine.model->graph;
  const uint32_t *digests;
  OL_TRY(ol_graph_digests(graph, arena, &digests));
  for (size_t i = 0; i < m->file->metadata.count; i++) {
    ol_metadata entry = m->file->metadata.items[i];
    const char *name = ol_after_prefix(entry.key, OL_KEY_OUTPUT);
    const ol_value *value = name ? ol_graph_find(graph, name) : NULL;
    if (!value || strcmp(ol_digest_of(digests[value->id]).text, entry.value) == 0) continue;
    return OTHER_MODEL(
        "the weights fit, but other operators or attributes computed '%s'; "
        "ORLOP_CHECKPOINT_WEIGHTS_ONLY loads just the weights",
        name);
  }
  return NULL;
}

static ol_status check_same_training(const weight *w) {
  bool was_trained = w->saved && !w->frozen;
  if (w->held == STATISTIC || was_trained == (w->held == TRAINED)) return NULL;
  return OL_BAD_INPUT(
      "'%s' is %s in the checkpoint, but %s here; ORLOP_CHECKPOINT_WEIGHTS_ONLY loads just the "
      "weights",
      w->value->name, was_trained ? "trained" : "frozen", was_trained ? "frozen" : "trained");
}

static void mark(matcher *m, const ol_value_list *values, holding held) {
  for (size_t i = 0; i < values->count; i++)
    m->weights[values->items[i]->id] = (weight){values->items[i], held};
}

ol_status ol_match_weights(const ol_trainer *t, const ol_tensor_set *file, ol_strictness match,
                           ol_arena *arena, ol_loaded_weights *weights) {
  const ol_graph *graph = t->engine.model->graph;
  const ol_value_list *initializers = &graph->initializers;
  matcher m = {t, file, match, OL_NEW(arena, weight, graph->values.count), weights};
  weights->sources = OL_NEW(arena, const ol_tensor *, graph->values.count);
  if (!m.weights || !weights->sources) return ol_out_of_memory();
  ol_role *roles;
  OL_TRY(ol_find_roles(t->engine.model, arena, &roles));
  mark(&m, initializers, FROZEN);
  mark(&m, &t->selection.parameters, TRAINED);
  mark(&m, &t->selection.statistics, STATISTIC);
  OL_TRY(place_entries(&m));

  for (size_t i = 0; i < initializers->count; i++) {
    size_t id = initializers->items[i]->id;
    const weight *w = &m.weights[id];
    weights->sources[id] = w->saved;
    if (!w->saved) OL_TRY(take_unsaved(&m, w, roles[id]));
  }
  if (match == OL_MATCH_EXACT) OL_TRY(check_graph(&m, arena));
  for (size_t i = 0; i < initializers->count; i++) {
    const weight *w = &m.weights[initializers->items[i]->id];
    if (match == OL_MATCH_EXACT) OL_TRY(check_same_training(w));
    if (w->saved && w->held == FROZEN) OL_TRY(take_frozen(&m, w));
  }
  return NULL;
}
