#include "autodiff/carriers.h"

#include "ops/formulas.h"
#include "ops/gradients.h"

bool ol_carries_gradient(const ol_node *node, size_t input, const bool *varies) {
  return ol_reads(node, input) && varies[node->in[input]->id] && !node->op->no_gradient &&
         !ol_input_has(node, input, OL_NO_GRADIENT);
}

bool ol_passes_gradient(const ol_node *node, const bool *varies) {
  for (size_t i = 0; i < node->input_count; i++) {
    if (ol_carries_gradient(node, i, varies)) return true;
  }
  return false;
}

void ol_mark_varying(const ol_graph *graph, bool *varies) {
  for (const ol_node *node = graph->first; node; node = node->next) {
    if (!ol_passes_gradient(node, varies)) continue;
    for (size_t i = 0; i < node->output_count; i++) {
      const ol_value *output = node->out[i];
      if (output && ol_dtype_in(output->type.dtype, OL_DIFFERENTIABLE_TYPES))
        varies[output->id] = true;
    }
  }
}

ol_value *ol_as_rules_see(ol_builder *b, ol_value *value, const bool *varies) {
  bool is_half = value && ol_dtype_in(value->type.dtype, OL_HALF_TYPES);
  return is_half ? ol_cast(b, value, ORLOP_FLOAT32) : value;
}
