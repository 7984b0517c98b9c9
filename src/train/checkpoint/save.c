/* Saving: a set of references to the trainer's own tensors, which the writer streams out. */
#include "formats/safetensors.h"
#include "graph/nodes.h"
#include "train/checkpoint/format.h"
#include "train/selection/roles.h"

/* Keeps its first error, so that additions need no checks. */
typedef struct {
  const ol_trainer *t;
  ol_arena arena;
  ol_tensor_set file;
  ol_status status;
} saver;

static void add_tensor(saver *s, const char *prefix, const char *name, ol_tensor *tensor) {
  if (s->status) return;
  name = ol_arena_concat(&s->arena, prefix, name);
  s->status = name ? ol_tensor_set_add(&s->file, name, tensor) : ol_out_of_memory();
}

static void add_metadata(saver *s, const char *prefix, const char *name, const char *value) {
  if (s->status) return;
  name = ol_arena_concat(&s->arena, prefix, name);
  s->status = name ? ol_tensor_set_add_metadata(&s->file, name, value) : ol_out_of_memory();
}

static void add_scalar(saver *s, const char *prefix, const char *name, orlop_dtype dtype,
                       const void *value) {
  ol_tensor *tensor = NULL;
  if (!s->status) s->status = ol_tensor_from_data(&(ol_type){dtype}, value, &tensor);
  add_tensor(s, prefix, name, tensor);
  ol_tensor_release(tensor);
}

/* As int64, since many tools have no uint64. */
static void add_count(saver *s, const char *name, uint64_t count) {
  add_scalar(s, "", name, ORLOP_INT64, &count);
}

static void add_weight(saver *s, const char *name, ol_tensor *tensor) {
  bool collides =
      ol_after_prefix(name, OL_NAME_PREFIX) || strcmp(name, OL_SAFETENSORS_METADATA) == 0;
  add_tensor(s, collides ? OL_NAME_WEIGHT : "", name, tensor);
}

static void add_store(saver *s, const ol_value_list *values, const ol_store *store, bool *is_held) {
  for (size_t i = 0; i < store->count; i++) {
    add_weight(s, values->items[i]->name, store->tensors[i]);
    is_held[values->items[i]->id] = true;
  }
}

/* Whether a frozen initializer tells one model from another. Quantized weights do, though they
 * have no role. Shapes, switches and lone settings do not. */
static bool identifies_model(const ol_tensor *initializer, ol_role role) {
  const ol_dtypes settings = OL_BIT(ORLOP_INT64) | OL_BOOL_TYPE | OL_POINTER_TYPES;
  const ol_type *type = &initializer->type;
  return role == OL_ROLE_WEIGHT || (ol_type_count(type) > 1 && !ol_dtype_in(type->dtype, settings));
}

static void add_weights(saver *s, bool saves_frozen) {
  const ol_trainer *t = s->t;
  const ol_graph *graph = t->engine.model->graph;
  bool *is_held = OL_NEW(&s->arena, bool, 2 * graph->values.count);
  ol_role *roles = NULL;
  if (s->status) return;
  s->status = is_held ? ol_find_roles(t->engine.model, &s->arena, &roles) : ol_out_of_memory();
  if (s->status) return;
  bool *is_read = is_held + graph->values.count;
  ol_mark_read(graph, is_read);

  add_store(s, &t->selection.parameters, &t->weights, is_held);
  add_store(s, &t->selection.statistics, &t->statistics, is_held);
  for (size_t i = 0; i < graph->initializers.count; i++) {
    const ol_value *value = graph->initializers.items[i];
    if (is_held[value->id]) continue;
    ol_tensor *saved = ol_tensor_set_find(&t->overrides, value->name);
    if (!saved && saves_frozen && roles[value->id] == OL_ROLE_WEIGHT) saved = value->constant;
    if (saved) {
      add_weight(s, value->name, saved);
      add_metadata(s, OL_KEY_FROZEN, value->name, "saved");
    } else if (ol_lora_is_scale(&t->lora, value) ||
               (is_read[value->id] && identifies_model(value->constant, roles[value->id]))) {
      add_metadata(s, OL_KEY_FROZEN, value->name, ol_weight_digest(value->constant).text);
    }
  }
}

static void add_graph(saver *s) {
  const ol_graph *graph = s->t->engine.model->graph;
  const uint32_t *digests = NULL;
  bool *is_added = OL_NEW(&s->arena, bool, graph->values.count);
  if (s->status) return;
  s->status = is_added ? ol_graph_digests(graph, &s->arena, &digests) : ol_out_of_memory();
  for (size_t i = 0; is_added && !s->status && i < graph->outputs.count; i++) {
    const ol_value *output = graph->outputs.items[i];
    if (is_added[output->id]) continue;
    is_added[output->id] = true;
    add_metadata(s, OL_KEY_OUTPUT, output->name, ol_digest_of(digests[output->id]).text);
  }
}

static void add_per_weight(saver *s, const char *prefix, const ol_store *store) {
  for (size_t i = 0; i < store->count; i++)
    add_tensor(s, prefix, s->t->selection.parameters.items[i]->name, store->tensors[i]);
}

static void add_schedule(saver *s, const ol_settings *settings) {
  static const ol_hyperparameter saved[] = OL_SCHEDULE_SETTINGS;
  add_metadata(s, "", OL_KEY_SCHEDULE, ol_schedule_names[settings->schedule]);
  for (size_t i = 0; i < OL_COUNT(saved); i++) {
    ol_hyperparameter which = saved[i];
    const double *value = &settings->values[which];
    if (!ol_applies(settings, which)) continue;
    if (which != OL_TOTAL_STEPS || settings->given[which]) {
      add_scalar(s, OL_NAME_SCHEDULE, ol_hyperparameter_name(which), ORLOP_FLOAT64, value);
    } else if (*value != 0) {
      add_scalar(s, "", OL_NAME_PLANNED_STEPS, ORLOP_FLOAT64, value);
    }
  }
}

static void add_progress(saver *s) {
  const ol_trainer *t = s->t;
  const ol_optimizer *o = &t->optimizer;
  add_metadata(s, "", OL_KEY_OPTIMIZER, ol_optimizer_names[o->settings.optimizer]);
  add_count(s, OL_NAME_STEPS, o->steps);
  for (size_t i = 0; o->steps && i < o->state_count; i++)
    add_per_weight(s, ol_state_prefix(o->settings.optimizer, i), &o->state[i]);
  add_schedule(s, &o->settings);

  add_count(s, OL_NAME_SEED, t->seed);
  add_count(s, OL_NAME_BATCHES, t->batches);
  add_count(s, OL_NAME_EPOCH, t->position.epoch);
  add_count(s, OL_NAME_OFFSET, t->position.offset);
  add_count(s, OL_NAME_LOSS_SAMPLES, t->position.loss_samples);
  add_scalar(s, "", OL_NAME_LOSS_SUM, ORLOP_FLOAT64, &t->position.loss_sum);
  if (t->position.is_at_end) add_count(s, OL_NAME_AT_END, 1);
  if (t->position.is_evaluated) add_count(s, OL_NAME_EVALUATED, 1);

  if (t->gradients.state != OL_GRADIENTS_HELD) return;
  add_count(s, OL_NAME_GRADIENT_BATCHES, t->gradients.batches);
  add_per_weight(s, OL_NAME_GRADIENT, &t->gradients.sums);
}

void ol_checkpoint_write(const ol_trainer *t, unsigned flags, ol_sink *sink) {
  if (!sink->status)
    ol_sink_fail(sink, ol_trainer_fetch(t, !(flags & ORLOP_CHECKPOINT_WEIGHTS_ONLY)));
  if (sink->status) return;
  saver s = {t};
  add_metadata(&s, "", OL_KEY_FORMAT, OL_CHECKPOINT_FORMAT);
  add_metadata(&s, "", OL_KEY_VERSION, OL_CHECKPOINT_VERSION);
  add_weights(&s, flags & ORLOP_CHECKPOINT_FROZEN);
  add_graph(&s);
  if (!(flags & ORLOP_CHECKPOINT_WEIGHTS_ONLY)) add_progress(&s);
  if (!s.status) s.status = ol_add_properties(&t->properties, &s.arena, &s.file);
  if (!s.status) add_metadata(&s, "", OL_KEY_CHECKSUM, ol_checkpoint_checksum(&s.file).text);

  ol_sink_fail(sink, s.status);
  ol_safetensors_write(sink, &s.file);
  ol_tensor_set_clear(&s.file);
  ol_arena_release(&s.arena);
}
