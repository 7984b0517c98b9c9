/* Loading: all is checked and allocated first, and then the trainer changes in a way that cannot
 * fail. Elements go straight from the file into the trainer's stores. */
#include "formats/tensor_set_file.h"
#include "ops/common.h"
#include "train/checkpoint/format.h"

#define DAMAGED(...) \
  ol_add_context(ol_error(ORLOP_INVALID_DATA, __VA_ARGS__), "the checkpoint is damaged")

/* What is about to go into the trainer. The arrays have a tensor for each weight that trains, and
 * are NULL where the file has none. */
typedef struct {
  const ol_trainer *t;
  ol_arena arena;
  ol_tensor_set file;
  ol_strictness match;

  ol_loaded_weights weights;
  ol_tensor_set properties;
  ol_settings settings;
  uint64_t steps, seed, batches, gradient_batches;
  ol_position position;
  const ol_tensor **gradients, **state[2];
  ol_store new_state[2]; /* for the stores that the optimizer has not made yet */
} loader;

static const char *metadata(const loader *l, const char *key) {
  return ol_tensor_set_find_metadata(&l->file, key);
}

static ol_status check_integrity(const loader *l) {
  const char *format = metadata(l, OL_KEY_FORMAT);
  const char *version = metadata(l, OL_KEY_VERSION);
  const char *checksum = metadata(l, OL_KEY_CHECKSUM);
  if (!format || !version) return DAMAGED("it does not name its format and version");
  if (strcmp(format, OL_CHECKPOINT_FORMAT) != 0)
    return ol_error(ORLOP_INVALID_DATA, "the file's format is '%s', not 'checkpoint'", format);
  if (strcmp(version, OL_CHECKPOINT_VERSION) != 0) {
    return ol_error(ORLOP_UNSUPPORTED,
                    "the checkpoint's format has version %s, and Orlop " ORLOP_VERSION
                    " reads up to version " OL_CHECKPOINT_VERSION "; use a newer Orlop",
                    version);
  }
  if (!checksum || strcmp(checksum, ol_checkpoint_checksum(&l->file).text) != 0)
    return DAMAGED("its contents do not match its checksum");
  return NULL;
}

static ol_status read_scalar(const loader *l, const char *name, orlop_dtype dtype, void *value) {
  const ol_tensor *tensor = ol_tensor_set_find(&l->file, name);
  if (!tensor || tensor->type.dtype != dtype || tensor->type.rank != 0)
    return DAMAGED("'%s' is missing, or is not one %s", name, ol_dtype_name(dtype));
  memcpy(value, tensor->data, ol_dtype_size(dtype));
  return NULL;
}

static ol_status read_count(const loader *l, const char *name, uint64_t *count) {
  return read_scalar(l, name, ORLOP_INT64, count);
}

/* Unless they are required, they may all be absent. */
static ol_status find_per_weight(loader *l, const char *prefix, bool are_required,
                                 const ol_tensor ***tensors) {
  const ol_store *weights = &l->t->weights;
  const ol_tensor **found = OL_NEW(&l->arena, const ol_tensor *, weights->count);
  if (!found) return ol_out_of_memory();
  for (size_t i = 0; i < weights->count; i++) {
    const char *name =
        ol_arena_concat(&l->arena, prefix, l->t->selection.parameters.items[i]->name);
    if (!name) return ol_out_of_memory();
    found[i] = ol_tensor_set_find(&l->file, name);
    if (!found[i] && i == 0 && !are_required) return NULL;
    const ol_type *type = &weights->tensors[i]->type;
    if (!found[i] || found[i]->type.dtype != type->dtype || !ol_shapes_equal(&found[i]->type, type))
      return DAMAGED("'%s' is missing, or is not %s", name, ol_describe(type).text);
  }
  *tensors = found;
  return NULL;
}

static ol_status read_optimizer(loader *l) {
  const ol_optimizer *o = &l->t->optimizer;
  ol_optimizer_kind kind = o->settings.optimizer;
  const char *name = metadata(l, OL_KEY_OPTIMIZER);
  if (strcmp(name, ol_optimizer_names[kind]) != 0) {
    return OL_BAD_INPUT(
        "the checkpoint's optimizer is '%s', but the trainer's is '%s'; "
        "ORLOP_CHECKPOINT_WEIGHTS_ONLY loads just the weights",
        name, ol_optimizer_names[kind]);
  }
  OL_TRY(read_count(l, OL_NAME_STEPS, &l->steps));
  for (size_t i = 0; i < o->state_count; i++) {
    bool is_required = l->steps && kind != OL_SGD; /* which may have had no momentum */
    OL_TRY(find_per_weight(l, ol_state_prefix(kind, i), is_required, &l->state[i]));
    if (!o->state[i].buffer) OL_TRY(ol_store_init(&l->new_state[i], &l->t->selection.parameters));
  }
  return NULL;
}

static ol_status read_setting(loader *l, ol_hyperparameter which) {
  ol_settings *settings = &l->settings;
  settings->given[which] = ol_applies(settings, which);
  if (!settings->given[which]) return NULL;
  const char *name = ol_arena_concat(&l->arena, OL_NAME_SCHEDULE, ol_hyperparameter_name(which));
  if (!name) return ol_out_of_memory();
  if (which == OL_TOTAL_STEPS && !ol_tensor_set_find(&l->file, name)) {
    settings->given[which] = false;
    if (l->t->is_fitting && settings->values[which] != 0) return NULL; /* the loop's plan stands */
    settings->values[which] = 0;
    name = OL_NAME_PLANNED_STEPS;
    if (!ol_tensor_set_find(&l->file, name)) return NULL;
  }
  OL_TRY(read_scalar(l, name, ORLOP_FLOAT64, &settings->values[which]));
  return ol_check_hyperparameter(which, settings->values[which]);
}

static ol_status read_schedule(loader *l) {
  static const ol_hyperparameter saved[] = OL_SCHEDULE_SETTINGS;
  const char *name = metadata(l, OL_KEY_SCHEDULE);
  if (!name) return DAMAGED("it names no schedule");
  size_t schedule;
  OL_TRY(ol_choose("schedule", ol_schedule_names, OL_SCHEDULE_COUNT, name, &schedule));
  l->settings = l->t->optimizer.settings;
  l->settings.schedule = (ol_schedule_kind)schedule;
  for (size_t i = 0; i < OL_COUNT(saved); i++) OL_TRY(read_setting(l, saved[i]));
  return NULL;
}

static ol_status read_progress(loader *l) {
  OL_TRY(read_optimizer(l));
  OL_TRY(read_schedule(l));
  OL_TRY(read_count(l, OL_NAME_SEED, &l->seed));
  OL_TRY(read_count(l, OL_NAME_BATCHES, &l->batches));
  OL_TRY(read_count(l, OL_NAME_EPOCH, &l->position.epoch));
  OL_TRY(read_count(l, OL_NAME_OFFSET, &l->position.offset));
  OL_TRY(read_count(l, OL_NAME_LOSS_SAMPLES, &l->position.loss_samples));
  OL_TRY(read_scalar(l, OL_NAME_LOSS_SUM, ORLOP_FLOAT64, &l->position.loss_sum));
  l->position.is_at_end = ol_tensor_set_find(&l->file, OL_NAME_AT_END) != NULL;
  l->position.is_evaluated = ol_tensor_set_find(&l->file, OL_NAME_EVALUATED) != NULL;
  if (!ol_tensor_set_find(&l->file, OL_NAME_GRADIENT_BATCHES)) return NULL;
  OL_TRY(read_count(l, OL_NAME_GRADIENT_BATCHES, &l->gradient_batches));
  return find_per_weight(l, OL_NAME_GRADIENT, /*are_required=*/true, &l->gradients);
}

static ol_status prepare(loader *l, bool weights_only, ol_buffer *file) {
  OL_TRY(ol_tensor_set_read(file, &l->file));
  bool is_plain = !metadata(l, OL_KEY_FORMAT) && !metadata(l, OL_KEY_CHECKSUM);
  if (!is_plain) OL_TRY(check_integrity(l));
  if (!weights_only && (is_plain || !metadata(l, OL_KEY_OPTIMIZER))) {
    return OL_BAD_INPUT(
        "the file holds only weights, so training cannot resume from it; "
        "ORLOP_CHECKPOINT_WEIGHTS_ONLY loads them");
  }
  l->match = OL_MATCH_EXACT;
  if (weights_only) l->match = is_plain ? OL_MATCH_PLAIN : OL_MATCH_WEIGHTS;
  OL_TRY(ol_match_weights(l->t, &l->file, l->match, &l->arena, &l->weights));
  if (!is_plain) OL_TRY(ol_read_properties(&l->file, &l->properties));
  return weights_only ? NULL : read_progress(l);
}

static void fill(ol_tensor *target, const ol_tensor *source) {
  ol_read_floats(source, 0, ol_type_count(&target->type), target->data);
  ol_tensor_evict(source);
}

static void exchange(ol_tensor_set *a, ol_tensor_set *b) {
  ol_tensor_set first = *a;
  *a = *b;
  *b = first;
}

static void commit_weights(ol_trainer *t, loader *l) {
  const ol_selection *s = &t->selection;
  for (size_t i = 0; i < t->weights.count; i++)
    fill(t->weights.tensors[i], l->weights.sources[s->parameters.items[i]->id]);
  for (size_t i = 0; i < t->statistics.count; i++)
    fill(t->statistics.tensors[i], l->weights.sources[s->statistics.items[i]->id]);
  if (l->match != OL_MATCH_PLAIN) exchange(&t->properties, &l->properties);

  if (!t->overrides.tensors.count && !l->weights.overrides.tensors.count) return;
  exchange(&t->overrides, &l->weights.overrides);
  ol_cache_clear(&t->programs);
}

static void commit_progress(ol_trainer *t, loader *l) {
  ol_optimizer *o = &t->optimizer;
  for (size_t s = 0; s < o->state_count; s++) {
    if (!o->state[s].buffer) {
      o->state[s] = l->new_state[s];
      l->new_state[s] = (ol_store){0};
    } else if (!l->state[s]) {
      ol_store_zero(&o->state[s]);
    }
    for (size_t i = 0; l->state[s] && i < t->weights.count; i++)
      fill(o->state[s].tensors[i], l->state[s][i]);
  }
  o->settings = l->settings;
  o->steps = l->steps;
  t->seed = l->seed;
  t->batches = l->batches;
  t->position = l->position;

  ol_gradients_reset(&t->gradients);
  if (!l->gradients) return;
  ol_gradients_edit(&t->gradients);
  t->gradients.batches = l->gradient_batches;
  for (size_t i = 0; i < t->weights.count; i++) fill(t->gradients.sums.tensors[i], l->gradients[i]);
}

ol_status ol_checkpoint_load(ol_trainer *t, unsigned flags, ol_buffer *file) {
  bool weights_only = flags & ORLOP_CHECKPOINT_WEIGHTS_ONLY;
  loader l = {t};
  ol_status status = prepare(&l, weights_only, file);
  if (!status) status = ol_trainer_reclaim(t);
  if (!status) {
    ol_trainer_cancel_forward(t);
    commit_weights(t, &l);
    if (!weights_only) commit_progress(t, &l);
  }
  for (size_t i = 0; i < OL_COUNT(l.new_state); i++) ol_store_release(&l.new_state[i]);
  ol_tensor_set_clear(&l.weights.overrides);
  ol_tensor_set_clear(&l.properties);
  ol_tensor_set_clear(&l.file);
  ol_arena_release(&l.arena);
  return status;
}
