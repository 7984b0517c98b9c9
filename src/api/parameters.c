/* Reading and writing a trainer's weights, statistics and gradients. */
#include "api/arguments.h"
#include "graph/hints.h"
#include "ops/common.h"
#include "train/artifacts/artifacts.h"

size_t orlop_trainer_parameter_count(const orlop_trainer *trainer) {
  return trainer ? trainer->selection.parameters.count : 0;
}

const orlop_value_info *orlop_trainer_parameter(const orlop_trainer *trainer, size_t index) {
  if (index >= orlop_trainer_parameter_count(trainer)) return NULL;
  return trainer->selection.parameters.items[index];
}

size_t orlop_trainer_statistic_count(const orlop_trainer *trainer) {
  return trainer ? trainer->selection.statistics.count : 0;
}

const orlop_value_info *orlop_trainer_statistic(const orlop_trainer *trainer, size_t index) {
  if (index >= orlop_trainer_statistic_count(trainer)) return NULL;
  return trainer->selection.statistics.items[index];
}

static ol_tensor *find_in(const ol_trainer *t, const ol_value_list *values, const ol_store *store,
                          const char *name) {
  size_t place =
      ol_selected_place(&t->selection, values, ol_graph_find(t->engine.model->graph, name));
  return place == SIZE_MAX ? NULL : store->tensors[place];
}

static ol_status find(const ol_trainer *t, const char *name, bool is_gradient, ol_tensor **stored) {
  OL_TRY(ol_check_has_elements(t));
  const ol_selection *s = &t->selection;
  *stored = find_in(t, &s->parameters, is_gradient ? &t->gradients.sums : &t->weights, name);
  if (!*stored && !is_gradient) *stored = find_in(t, &s->statistics, &t->statistics, name);
  if (*stored) return NULL;
  return ol_with_name_hint(OL_BAD_INPUT("'%s' is not being trained", name), t->engine.model->graph,
                           name);
}

static bool reads_as_zero(const ol_trainer *t, bool is_gradient) {
  return is_gradient && t->gradients.state == OL_GRADIENTS_ZERO;
}

static void begin_writing(ol_trainer *t, bool is_gradient) {
  ol_trainer_cancel_forward(t);
  if (is_gradient) ol_gradients_edit(&t->gradients);
}

static ol_status read_named(const ol_trainer *t, const char *name, bool is_gradient,
                            ol_tensor **copy) {
  ol_tensor *stored;
  OL_TRY(find(t, name, is_gradient, &stored));
  if (reads_as_zero(t, is_gradient)) return ol_tensor_from_data(&stored->type, NULL, copy);
  OL_TRY(ol_tensor_fetch(stored));
  return ol_tensor_from_data(&stored->type, stored->data, copy);
}

static ol_status write_named(ol_trainer *t, const char *name, bool is_gradient,
                             const ol_tensor *tensor) {
  ol_tensor *stored;
  OL_TRY(find(t, name, is_gradient, &stored));
  if (!ol_dtype_in(tensor->type.dtype, OL_TRAINED_TYPES) ||
      !ol_shapes_equal(&tensor->type, &stored->type)) {
    return OL_BAD_INPUT("'%s' is %s, but was given %s", name, ol_describe(&stored->type).text,
                        ol_describe(&tensor->type).text);
  }
  begin_writing(t, is_gradient);
  ol_read_floats(tensor, 0, ol_type_count(&stored->type), stored->data);
  return ol_tensor_publish(stored);
}

orlop_status *orlop_trainer_read_parameter(const orlop_trainer *trainer, const char *name,
                                           orlop_tensor **tensor) {
  OL_REQUIRE_RESULT(tensor);
  OL_REQUIRE(trainer);
  OL_REQUIRE(name);
  return read_named(trainer, name, /*is_gradient=*/false, tensor);
}

orlop_status *orlop_trainer_read_gradient(const orlop_trainer *trainer, const char *name,
                                          orlop_tensor **tensor) {
  OL_REQUIRE_RESULT(tensor);
  OL_REQUIRE(trainer);
  OL_REQUIRE(name);
  return read_named(trainer, name, /*is_gradient=*/true, tensor);
}

orlop_status *orlop_trainer_write_parameter(orlop_trainer *trainer, const char *name,
                                            const orlop_tensor *tensor) {
  OL_REQUIRE(trainer);
  OL_REQUIRE(name);
  OL_REQUIRE(tensor);
  return write_named(trainer, name, /*is_gradient=*/false, tensor);
}

orlop_status *orlop_trainer_write_gradient(orlop_trainer *trainer, const char *name,
                                           const orlop_tensor *tensor) {
  OL_REQUIRE(trainer);
  OL_REQUIRE(name);
  OL_REQUIRE(tensor);
  return write_named(trainer, name, /*is_gradient=*/true, tensor);
}

orlop_status *orlop_trainer_reinitialize(orlop_trainer *trainer, const char *pattern,
                                         uint64_t seed) {
  OL_REQUIRE(trainer);
  OL_REQUIRE(pattern);
  return ol_trainer_reinitialize(trainer, pattern, seed);
}

/* NULL if the trainer has no such array. */
static const ol_value_list *flat_values(const ol_trainer *t, orlop_flat which) {
  switch (which) {
    case ORLOP_FLAT_PARAMETERS:
    case ORLOP_FLAT_GRADIENTS:
      return &t->selection.parameters;
    case ORLOP_FLAT_STATISTICS:
      return &t->selection.statistics;
    case ORLOP_FLAT_ORT_STATE:
      return t->artifacts ? &t->artifacts->graph.parameters : NULL;
    default:
      return NULL;
  }
}

static const ol_store *flat_store(const ol_trainer *t, orlop_flat which) {
  if (which == ORLOP_FLAT_STATISTICS) return &t->statistics;
  return which == ORLOP_FLAT_GRADIENTS ? &t->gradients.sums : &t->weights;
}

size_t orlop_trainer_flat_count(const orlop_trainer *trainer, orlop_flat which) {
  const ol_value_list *values = trainer ? flat_values(trainer, which) : NULL;
  return values ? ol_count_elements(values) : 0;
}

static ol_status check_flat(const ol_trainer *t, orlop_flat which, size_t count) {
  if (!flat_values(t, which))
    return OL_BAD_INPUT("%d is not an orlop_flat that this trainer has", (int)which);
  size_t expected = orlop_trainer_flat_count(t, which);
  if (count == expected) return NULL;
  return OL_BAD_INPUT("the array has %zu elements, but must have %zu", count, expected);
}

orlop_status *orlop_trainer_read_flat(const orlop_trainer *trainer, orlop_flat which,
                                      float *elements, size_t count) {
  OL_REQUIRE(trainer);
  OL_TRY(check_flat(trainer, which, count));
  OL_TRY(ol_check_has_elements(trainer));
  if (count == 0) return NULL;
  OL_REQUIRE(elements);
  if (which == ORLOP_FLAT_ORT_STATE) return ol_read_state_flat(trainer, elements);
  if (reads_as_zero(trainer, which == ORLOP_FLAT_GRADIENTS)) {
    memset(elements, 0, count * sizeof(float));
    return NULL;
  }
  const ol_store *store = flat_store(trainer, which);
  OL_TRY(ol_buffer_fetch(store->buffer));
  for (size_t i = 0; i < store->count; i++) {
    memcpy(elements, store->tensors[i]->data, ol_type_size(&store->tensors[i]->type));
    elements += ol_type_count(&store->tensors[i]->type);
  }
  return NULL;
}

orlop_status *orlop_trainer_write_flat(orlop_trainer *trainer, orlop_flat which,
                                       const float *elements, size_t count) {
  OL_REQUIRE(trainer);
  OL_TRY(check_flat(trainer, which, count));
  if (count == 0) return NULL;
  OL_REQUIRE(elements);
  if (which == ORLOP_FLAT_ORT_STATE) return ol_write_state_flat(trainer, elements);
  OL_TRY(ol_check_has_elements(trainer));
  begin_writing(trainer, which == ORLOP_FLAT_GRADIENTS);
  const ol_store *store = flat_store(trainer, which);
  ol_buffer_drop_mirrored(store->buffer);
  for (size_t i = 0; i < store->count; i++) {
    memcpy(store->tensors[i]->data, elements, ol_type_size(&store->tensors[i]->type));
    elements += ol_type_count(&store->tensors[i]->type);
  }
  return NULL;
}
