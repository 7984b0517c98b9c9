#include "lora/sites/weight.h"

#include "graph/nodes.h"

/* Exporters leave a few nodes at most. The limit keeps the search linear on any graph. */
enum { MAX_STEPS = 64 };

/* False if the node is not one that only changes the form of its first input. */
static bool step_through(const ol_node *node, ol_stored_weight *weight, bool *needs_matrix) {
  if (ol_node_is(node, "Identity")) return true;
  if (ol_node_is(node, "Transpose")) {
    const ol_attr *perm = ol_attr_find(node->attrs, "perm");
    if (perm && (perm->kind != OL_ATTR_INTS || perm->count != 2)) return false;
    if (!perm || perm->ints[0] == 1) weight->is_transposed = !weight->is_transposed;
    *needs_matrix = true;
    return true;
  }
  if (ol_node_is(node, "Cast")) {
    int64_t to = ol_node_int(node, "to", 0);
    if (!ol_dtype_valid(to) || !(OL_BIT(to) & (OL_FLOAT_TYPES | OL_HALF_TYPES))) return false;
    if (!weight->dtype) weight->dtype = (orlop_dtype)to;
    return true;
  }
  if (ol_node_is_standard_or_ort(node, "DequantizeLinear")) {
    int64_t to = ol_node_int(node, "output_dtype", 0);
    if (!weight->dtype && ol_dtype_valid(to)) weight->dtype = (orlop_dtype)to;
    weight->is_quantized = true;
    return true;
  }
  return ol_node_is_standard_or_ort(node, "QuantizeLinear") && weight->is_quantized;
}

/* Also gives the scale whose type the operand has, if that is not known otherwise. */
static ol_stored_weight trace(const ol_nesting *nesting, const ol_value *value,
                              const ol_nesting **scale_nesting, const ol_value **scale) {
  ol_stored_weight weight = {0};
  bool needs_matrix = false;
  for (int step = 0; value && step < MAX_STEPS; step++) {
    weight.elements = ol_stored_tensor(value);
    if (weight.elements) {
      if (needs_matrix && weight.elements->type.rank != 2) break;
      weight.value = value;
      if (!weight.alias) weight.alias = value;
      if (!weight.dtype) weight.dtype = weight.elements->type.dtype;
      return weight;
    }
    if (!ol_value_defined(value) && nesting->holder) {
      value = nesting->holder->in[value->outer_input];
      nesting = nesting->outer;
      continue;
    }
    const ol_node *node = value->producer;
    if (!step_through(node, &weight, &needs_matrix)) break;
    if (ol_node_is_standard_or_ort(node, "DequantizeLinear") && !weight.dtype && !*scale) {
      *scale = ol_node_input(node, 1);
      *scale_nesting = nesting;
    }
    weight.alias = ol_node_is(node, "Identity") ? value : NULL;
    value = ol_node_input(node, 0);
  }
  return (ol_stored_weight){0};
}

ol_stored_weight ol_trace_weight(const ol_nesting *nesting, const ol_value *operand) {
  const ol_value *scale = NULL;
  ol_stored_weight weight = trace(nesting, operand, &nesting, &scale);
  if (weight.value && scale) {
    orlop_dtype dtype = trace(nesting, scale, &nesting, &scale).dtype;
    weight.dtype = dtype ? dtype : ORLOP_FLOAT32;
  }
  return weight;
}
