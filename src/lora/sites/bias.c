#include "lora/sites/bias.h"

#include "graph/nodes.h"

/* The limit keeps the search linear on any graph. */
enum { MAX_STEPS = 16 };

static bool has_result(const ol_node *node) {
  return node && node->output_count && node->out[0];
}

static ol_stored_weight trace_bias(const ol_nesting *nesting, const ol_value *operand) {
  if (operand && ol_node_is(operand->producer, "Reshape"))
    operand = ol_node_input(operand->producer, 0);
  return ol_trace_weight(nesting, operand);
}

static bool only_rearranges(const ol_node *node) {
  static const char *const types[] = {"Identity",  "Cast",           "Reshape",
                                      "Flatten",   "Squeeze",        "Unsqueeze",
                                      "Transpose", "QuantizeLinear", "DequantizeLinear"};
  for (size_t i = 0; i < OL_COUNT(types); i++) {
    if (ol_node_is_standard_or_ort(node, types[i])) return true;
  }
  return false;
}

/* Optimizers move a bias past a Reshape, or into a fused node such as BiasGelu. */
static bool may_be_added_later(const ol_nesting *nesting, const ol_node *const *readers,
                               const ol_value *y) {
  const ol_node *node = readers[y->id];
  for (int step = 0; has_result(node) && only_rearranges(node); step++) {
    if (step == MAX_STEPS) return true;
    node = readers[node->out[0]->id];
  }
  if (!has_result(node) || !(*node->domain || ol_node_is(node, "Add"))) return false;
  for (size_t i = 0; i < node->input_count; i++) {
    if (trace_bias(nesting, ol_node_input(node, i)).value) return true;
  }
  return false;
}

const ol_value *ol_find_bias(const ol_nesting *nesting, const ol_node *const *readers,
                             const ol_value *own, ol_site *site) {
  if (site->kind == OL_EMBEDDING_SITE) return NULL;
  const ol_node *reader = own ? site->node : readers[site->y->id];
  const ol_value *operand = own;
  if (!own && ol_node_is(reader, "Add") && has_result(reader))
    operand = ol_node_input(reader, ol_node_input(reader, 0) == site->y);

  ol_stored_weight stored = trace_bias(nesting, operand);
  if (stored.value && (int64_t)ol_type_count(&stored.elements->type) == site->outputs) {
    site->bias = stored.value;
    site->bias_reader = reader;
    return stored.alias;
  }
  site->lacks_bias = !own && site->is_plain && !site->y_is_transposed &&
                     !may_be_added_later(nesting, readers, site->y);
  return NULL;
}
