/* Reading and writing a state's parameters while trainers use them. */
#include <string.h>

#include "base/memory.h"
#include "ops/common.h"
#include "train/artifacts/artifacts.h"

/* Trainers are fed what lies in a store. Anything else may have been folded or packed. */
static bool is_constant(const ol_ort_state *state, const ol_tensor *tensor) {
  return tensor->buffer != state->weights.buffer && tensor->buffer != state->statistics.buffer;
}

/* *replacement stays NULL unless `elements` change a constant. */
static ol_status prepare_write(const ol_ort_state *state, const ol_tensor *own,
                               const void *elements, ol_tensor **replacement) {
  size_t size = ol_type_size(&own->type);
  if (!size || !is_constant(state, own) || memcmp(own->data, elements, size) == 0) return NULL;
  OL_TRY(ol_tensor_from_data(&own->type, elements, replacement));
  (*replacement)->read_only = true;
  return NULL;
}

static void commit_write(ol_ort_state *state, const char *name, const void *elements,
                         ol_tensor *replacement) {
  ol_tensor *own = ol_ort_state_find(state, name);
  size_t size = ol_type_size(&own->type);
  if (size && !is_constant(state, own)) memmove(own->data, elements, size);
  if (!replacement) return;
  for (ol_trainer *t = state->trainers; t; t = t->artifacts->next) {
    ol_value *value = ol_graph_find(t->artifacts->graph.model->graph, name);
    if (!value || value->constant != own) continue;
    ol_cache_clear(&t->programs);
    ol_value_set_constant(value, replacement);
  }
  ol_tensor_set_replace(&state->content.trainable, name, replacement);
  ol_tensor_set_replace(&state->content.frozen, name, replacement);
}

ol_status ol_write_state_parameter(ol_ort_state *state, const char *name, const ol_tensor *tensor) {
  ol_tensor *own;
  OL_TRY(ol_ort_state_parameter(state, name, &own));
  if (tensor->type.dtype != own->type.dtype || !ol_shapes_equal(&tensor->type, &own->type)) {
    return OL_BAD_INPUT("'%s' is %s, but was given %s", name, ol_describe(&own->type).text,
                        ol_describe(&tensor->type).text);
  }
  ol_tensor *replacement = NULL;
  OL_TRY(prepare_write(state, own, tensor->data, &replacement));
  commit_write(state, name, tensor->data, replacement);
  if (!replacement) return ol_tensor_publish(own);
  ol_tensor_release(replacement);
  return NULL;
}

static ol_status check_all_floats(const ol_value_list *parameters) {
  for (size_t i = 0; i < parameters->count; i++) {
    const ol_value *value = parameters->items[i];
    if (value->type.dtype == ORLOP_FLOAT32) continue;
    return OL_BAD_INPUT("'%s' is %s, which an array of float32 cannot hold", value->name,
                        ol_dtype_name(value->type.dtype));
  }
  return NULL;
}

ol_status ol_read_state_flat(const ol_trainer *t, float *elements) {
  const ol_value_list *parameters = &t->artifacts->graph.parameters;
  OL_TRY(check_all_floats(parameters));
  OL_TRY(ol_trainer_fetch(t, /*with_progress=*/false));
  for (size_t i = 0; i < parameters->count; i++) {
    const ol_tensor *tensor = parameters->items[i]->constant;
    memcpy(elements, tensor->data, ol_type_size(&tensor->type));
    elements += ol_type_count(&tensor->type);
  }
  return NULL;
}

ol_status ol_write_state_flat(const ol_trainer *t, const float *elements) {
  ol_ort_state *state = t->artifacts->state;
  const ol_value_list *parameters = &t->artifacts->graph.parameters;
  OL_TRY(check_all_floats(parameters));
  OL_TRY(ol_buffer_reclaim(state->weights.buffer));
  OL_TRY(ol_buffer_reclaim(state->statistics.buffer));
  ol_tensor **replacements = ol_alloc(parameters->count, sizeof(ol_tensor *));
  if (!replacements) return ol_out_of_memory();

  ol_status status = NULL;
  const float *next = elements;
  for (size_t i = 0; !status && i < parameters->count; i++) {
    status = prepare_write(state, parameters->items[i]->constant, next, &replacements[i]);
    next += ol_type_count(&parameters->items[i]->type);
  }
  for (size_t i = 0; !status && i < parameters->count; i++) {
    commit_write(state, parameters->items[i]->name, elements, replacements[i]);
    elements += ol_type_count(&parameters->items[i]->type);
  }
  if (!status) state->content.is_nominal = false;
  ol_tensors_release(replacements, parameters->count);
  ol_free((void *)replacements);
  return status;
}
