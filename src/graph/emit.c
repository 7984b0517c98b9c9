#include "graph/emit.h"

ol_value *ol_emitter_fail(ol_emitter *e, ol_status status) {
  if (e->status) {
    ol_status_free(status);
  } else {
    e->status = status;
  }
  return NULL;
}

static int64_t opset_of(const ol_emitter *e) {
  return ol_model_opset(e->draft->model, "");
}

ol_value *ol_put_original(const ol_emitter *e, const ol_value *original) {
  return original ? e->graph->values.items[original->id] : NULL;
}

ol_value *ol_put_named(ol_emitter *e, const char *name) {
  if (e->status) return NULL;
  ol_value *value = name ? ol_graph_named_value(e->graph, name) : NULL;
  return value ? value : ol_emitter_fail(e, ol_out_of_memory());
}

ol_value *ol_put_value(ol_emitter *e) {
  return e->status ? NULL : ol_put_named(e, ol_draft_fresh_name(e->draft, e->stem));
}

ol_value *ol_put(ol_emitter *e, const char *op_type, ol_values inputs, ol_attrs attrs) {
  ol_value *result = ol_put_value(e);
  if (!result) return NULL;
  ol_node *node = ol_graph_new_node(e->graph, inputs.count, 1);
  if (!node || !ol_node_set_attrs(e->graph, node, attrs))
    return ol_emitter_fail(e, ol_out_of_memory());
  node->op_type = op_type;
  node->opset = (int)opset_of(e); /* a session goes by its own model, which may import none */
  for (size_t i = 0; i < inputs.count; i++) node->in[i] = inputs.items[i];
  node->out[0] = result;
  result->producer = node;
  ol_graph_insert(e->graph, node, e->cursor);
  e->draft->is_changed = true;
  return result;
}

static ol_value *put_constant(ol_emitter *e, const ol_type *type, const void *data) {
  ol_attr value = {.name = "value", .kind = OL_ATTR_TENSOR};
  ol_status status = ol_tensor_from_data(type, data, &value.tensor);
  if (status) return ol_emitter_fail(e, status);
  ol_value *result = ol_put(e, "Constant", (ol_values){NULL, 0}, OL_ATTRS(value));
  ol_tensor_release(value.tensor);
  return result;
}

ol_value *ol_put_scalar(ol_emitter *e, float number) {
  return put_constant(e, &(ol_type){ORLOP_FLOAT32, 0}, &number);
}

static ol_value *put_ints(ol_emitter *e, const int64_t *numbers, int count) {
  return put_constant(e, &(ol_type){ORLOP_INT64, 1, {count}}, numbers);
}

ol_value *ol_put_scaled(ol_emitter *e, ol_value *value, ol_value *scalar) {
  const int64_t first_to_broadcast_unasked = 7;
  bool must_ask = opset_of(e) < first_to_broadcast_unasked;
  return ol_put(e, "Mul", OL_IN(value, scalar),
                must_ask ? OL_ATTRS(OL_INT("broadcast", 1)) : OL_NO_ATTRS);
}

ol_value *ol_put_transpose(ol_emitter *e, ol_value *matrix) {
  const int64_t swapped[] = {1, 0};
  return ol_put(e, "Transpose", OL_IN(matrix), OL_ATTRS(OL_INTS("perm", swapped, 2)));
}

ol_value *ol_put_dropout(ol_emitter *e, ol_value *x, float ratio) {
  const int64_t first_to_take_an_input = 12;
  if (opset_of(e) < first_to_take_an_input)
    return ol_put(e, "Dropout", OL_IN(x), OL_ATTRS(OL_FLOAT("ratio", ratio)));
  return ol_put(e, "Dropout", OL_IN(x, ol_put_scalar(e, ratio)), OL_NO_ATTRS);
}

ol_value *ol_put_per_channel(ol_emitter *e, ol_value *vector, int rank) {
  int64_t shape[OL_MAX_RANK] = {-1};
  for (int axis = 1; axis < OL_MAX_RANK; axis++) shape[axis] = 1;
  return ol_put(e, "Reshape", OL_IN(vector, put_ints(e, shape, rank - 1)), OL_NO_ATTRS);
}

ol_value *ol_put_cast(ol_emitter *e, ol_value *value, orlop_dtype from, orlop_dtype to) {
  const int64_t first_to_number_types = 6;
  if (from == to) return value;
  if (opset_of(e) >= first_to_number_types)
    return ol_put(e, "Cast", OL_IN(value), OL_ATTRS(OL_INT("to", to)));
  const char *name = to == ORLOP_FLOAT16 ? "FLOAT16" : to == ORLOP_FLOAT64 ? "DOUBLE" : "FLOAT";
  return ol_put(e, "Cast", OL_IN(value), OL_ATTRS(OL_STRING("to", name)));
}

void ol_redirect(ol_emitter *e, ol_value *from, ol_value *to) {
  if (e->status) return;
  ol_node *node = from->producer;
  for (size_t i = 0; i < node->output_count; i++) {
    if (node->out[i] == from) node->out[i] = to;
  }
  from->producer = NULL;
  to->producer = node;
}
