/* The older cross entropies, whose classes lie on the last axis, and their gradients. The labels
 * are distributions, or for the sparse one classes, with a weight for each sample. */
#include "ops/ort_training/records.h"
#include "ops/reduce/likelihood.h"

static void reduction_parse(ol_attr_reader *reader, void *params) {
  static const char *const reductions[] = {"mean", "sum", NULL};
  *(bool *)params = ol_attr_choice(reader, "reduction", reductions) == 0;
}

static ol_value *total(ol_builder *b, ol_value *x) {
  return ol_emit(b, &ol_op_reduce_sum, OL_IN(x), OL_ATTRS(OL_INT("keepdims", 0)));
}

/* How much each row counts in the loss, as a column. `weights` may be NULL. */
static ol_value *row_shares(ol_builder *b, const ol_node *node, ol_value *rows, ol_value *weights) {
  bool averages = *(const bool *)node->params;
  ol_value *column = ol_reduce_axis(b, &ol_op_reduce_sum, rows, -1);
  ol_value *shares = weights ? ol_reshape_like(b, weights, column)
                             : ol_expand_like(b, ol_scalar(b, rows->type.dtype, 1), column);
  return averages ? ol_div(b, shares, total(b, shares)) : shares;
}

static void dense_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[1] = ol_unary(b, &ol_op_log_softmax, node->in[0]);
  ol_value *terms = ol_mul(b, out[1], ol_reshape_like(b, node->in[1], out[1]));
  out[0] = ol_unary(b, &ol_op_neg, total(b, ol_mul(b, terms, row_shares(b, node, out[1], NULL))));
}

static void dense_gradient_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *logs = node->in[1];
  ol_value *dy = ol_single_element(b, "dY", node->in[0]);
  ol_value *excess =
      ol_sub(b, ol_unary(b, &ol_op_exp, logs), ol_reshape_like(b, node->in[2], logs));
  out[0] = ol_mul(b, excess, ol_mul(b, dy, row_shares(b, node, logs, NULL)));
}

static ol_value *as_vector(ol_builder *b, ol_value *x) {
  return ol_reshape(b, x, (int64_t[]){-1}, 1);
}

static ol_likelihood of_each_row(ol_builder *b, ol_value *logs, ol_value *labels) {
  return (ol_likelihood){OL_LOSS_EACH, ol_flatten(b, logs, -1), as_vector(b, labels)};
}

static void sparse_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[1] = ol_unary(b, &ol_op_log_softmax, node->in[0]);
  ol_likelihood rows = of_each_row(b, out[1], node->in[1]);
  ol_value *shares = as_vector(b, row_shares(b, node, out[1], node->in[2]));
  out[0] = total(b, ol_mul(b, ol_likelihood_loss(b, &rows), shares));
}

static void sparse_gradient_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *logs = node->in[1];
  ol_likelihood rows = of_each_row(b, logs, node->in[2]);
  ol_value *shares = as_vector(b, row_shares(b, node, logs, node->in[3]));
  ol_value *d_rows = ol_mul(b, ol_single_element(b, "dY", node->in[0]), shares);
  out[0] = ol_reshape_like(b, ol_likelihood_score_gradient(b, &rows, d_rows), logs);
}

const ol_op ol_op_ort_dense_cross_entropy = {
    OL_ORT_RECORD("SoftmaxCrossEntropy"),
    .inputs = OL_INPUTS({"logits", OL_FLOAT_TYPES}, {"label", OL_LIKE(0), OL_NOT_WEIGHT}),
    .extra_outputs = 1,
    .params_size = sizeof(bool),
    .parse = reduction_parse,
    .expand = dense_expand,
};

const ol_op ol_op_ort_dense_cross_entropy_grad = {
    OL_ORT_BACKWARD_RECORD("SoftmaxCrossEntropyGrad"),
    .inputs = OL_INPUTS({"dY", OL_FLOAT_TYPES}, {"log_prob", OL_LIKE(0)}, {"label", OL_LIKE(0)}),
    .params_size = sizeof(bool),
    .parse = reduction_parse,
    .expand = dense_gradient_expand,
};

/* ONNX Runtime puts these two in the standard's domain. */
const ol_op ol_op_ort_sparse_cross_entropy = {
    .name = "SparseSoftmaxCrossEntropy",
    .since = 9,
    .inputs = OL_INPUTS({"logits", OL_FLOAT_TYPES}, {"label", OL_INDEX_TYPES},
                        {"weight", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT}),
    .extra_outputs = 1,
    .params_size = sizeof(bool),
    .parse = reduction_parse,
    .expand = sparse_expand,
};

const ol_op ol_op_ort_sparse_cross_entropy_grad = {
    .name = "SparseSoftmaxCrossEntropyGrad",
    .since = 9,
    .inputs = OL_INPUTS({"dY", OL_FLOAT_TYPES}, {"log_prob", OL_LIKE(0)}, {"label", OL_INDEX_TYPES},
                        {"weight", OL_LIKE(0), OL_OPTIONAL}),
    .params_size = sizeof(bool),
    .parse = reduction_parse,
    .expand = sparse_gradient_expand,
    .no_gradient = OL_BACKWARD_REASON,
};
