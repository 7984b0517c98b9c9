#include "ops/quant/frozen.h"

#include "ops/common.h"

/* How many rearrangements may lie between the dequantization and the use of weights. */
enum { LONGEST_CHAIN = 8 };

/* OL_RANDOM is what keeps a node from being folded. */
const ol_op ol_op_each_run = {
    .name = "EachRun",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_TENSOR_TYPES}),
    .flags = OL_PARTIAL_SHAPES | OL_RANDOM,
    .infer = ol_infer_same_shape,
    .bind = ol_bind_alias,
};

ol_value *ol_each_run(ol_builder *b, ol_value *x) {
  return x->is_constant ? ol_unary(b, &ol_op_each_run, x) : x;
}

static bool rearranges(const ol_op *op) {
  return op == &ol_op_transpose || op == &ol_op_reshape || op == &ol_op_cast;
}

/* NULL if `x` does not come from a dequantization. */
static ol_value *repeat_chain(ol_builder *b, const ol_value *x, int links) {
  const ol_node *node = x->producer;
  if (!node) return NULL;
  ol_value *source = NULL;
  if (node->op == &ol_op_dequantize_linear || node->op == &ol_op_dequantize_packed) {
    source = ol_each_run(b, node->in[0]);
  } else if (links > 0 && rearranges(node->op)) {
    source = repeat_chain(b, node->in[0], links - 1);
  }
  ol_value **in = source ? ol_builder_alloc(b, node->input_count, sizeof(ol_value *)) : NULL;
  if (!in) return NULL;
  for (size_t i = 0; i < node->input_count; i++) in[i] = i ? node->in[i] : source;
  return ol_emit_copy(b, node, (ol_values){in, node->input_count}, OL_NO_ATTRS);
}

ol_value *ol_dequantized_each_run(ol_builder *b, ol_value *x) {
  ol_value *repeated = x->is_constant ? repeat_chain(b, x, LONGEST_CHAIN) : NULL;
  return repeated ? repeated : x;
}
