/* SoftmaxCrossEntropy, whose labels are distributions along the last axis, and its gradient. */
#include "ops/ort_training/records.h"

static void reduction_parse(ol_attr_reader *reader, void *params) {
  static const char *const reductions[] = {"mean", "sum", NULL};
  *(bool *)params = ol_attr_choice(reader, "reduction", reductions) == 0;
}

/* `x`, divided by the number of `rows` if the loss is their mean. */
static ol_value *reduced(ol_builder *b, const ol_node *node, ol_value *x, ol_value *rows) {
  bool averages = *(const bool *)node->params;
  if (!averages) return x;
  ol_value *count = ol_unary(b, &ol_op_size, ol_reduce_axis(b, &ol_op_reduce_sum, rows, -1));
  return ol_div(b, x, ol_cast(b, count, x->type.dtype));
}

static void loss_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *logs = ol_unary(b, &ol_op_log_softmax, node->in[0]);
  ol_value *terms = ol_mul(b, logs, ol_reshape_like(b, node->in[1], logs));
  ol_value *sum = ol_emit(b, &ol_op_reduce_sum, OL_IN(terms), OL_ATTRS(OL_INT("keepdims", 0)));
  out[0] = ol_unary(b, &ol_op_neg, reduced(b, node, sum, logs));
  out[1] = logs;
}

const ol_op ol_op_ort_soft_cross_entropy = {
    OL_ORT_RECORD("SoftmaxCrossEntropy"),
    .inputs = OL_INPUTS({"logits", OL_FLOAT_TYPES}, {"label", OL_LIKE(0), OL_NOT_WEIGHT}),
    .extra_outputs = 1,
    .params_size = sizeof(bool),
    .parse = reduction_parse,
    .expand = loss_expand,
};

/* Each row of the labels is taken to add up to 1. */
static void gradient_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *logs = node->in[1];
  ol_value *labels = ol_reshape_like(b, node->in[2], logs);
  ol_value *share = reduced(b, node, ol_as_scalar(b, "dY", node->in[0]), logs);
  out[0] = ol_mul(b, ol_sub(b, ol_unary(b, &ol_op_exp, logs), labels), share);
}

const ol_op ol_op_ort_soft_cross_entropy_grad = {
    OL_ORT_BACKWARD_RECORD("SoftmaxCrossEntropyGrad"),
    .inputs = OL_INPUTS({"dY", OL_FLOAT_TYPES}, {"log_prob", OL_LIKE(0)}, {"label", OL_LIKE(0)}),
    .params_size = sizeof(bool),
    .parse = reduction_parse,
    .expand = gradient_expand,
};
