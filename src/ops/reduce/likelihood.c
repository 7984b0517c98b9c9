/* NegativeLogLikelihoodLoss and SoftmaxCrossEntropyLoss. */
#include "ops/math/elementwise.h"

enum { SCORES, TARGETS, WEIGHTS };

typedef enum { MEAN, SUM, NONE } reduction;

typedef struct {
  reduction reduction;
  const ol_attr *ignored; /* the target that counts for nothing, if there is one */
} loss_params;

static void loss_parse(ol_attr_reader *reader, void *params) {
  static const char *const reductions[] = {"mean", "sum", "none", NULL};
  loss_params *p = params;
  p->reduction = (reduction)ol_attr_choice(reader, "reduction", reductions);
  p->ignored = ol_attr_get(reader, "ignore_index", OL_ATTR_INT);
}

static ol_status check_shapes(const ol_node *node) {
  const ol_type *scores = &node->in[SCORES]->type, *targets = &node->in[TARGETS]->type;
  bool fits = scores->rank >= 2 && targets->rank == scores->rank - 1;
  for (int i = 0; fits && i < targets->rank; i++) {
    fits = !ol_dims_differ(targets->dims[i], scores->dims[i ? i + 1 : 0]);
  }
  if (!fits) {
    return OL_BAD_INPUT("the targets %s do not fit the scores %s", ol_describe(targets).text,
                        ol_describe(scores).text);
  }
  return ol_check_vector("weight", node->in[WEIGHTS] ? &node->in[WEIGHTS]->type : NULL,
                         scores->dims[1]);
}

static ol_value *unless(ol_builder *b, ol_value *ignored, ol_value *x) {
  return ignored ? ol_where(b, ignored, ol_number_like(b, x, 0), x) : x;
}

static ol_value *total(ol_builder *b, const ol_op *op, ol_value *x) {
  return ol_emit(b, op, OL_IN(x), OL_ATTRS(OL_INT("keepdims", 0)));
}

static ol_value *likelihood_loss(ol_builder *b, const ol_node *node, ol_value *log_probabilities) {
  const loss_params *p = node->params;
  ol_builder_fail(b, check_shapes(node));
  ol_value *targets = ol_cast(b, node->in[TARGETS], ORLOP_INT64), *ignored = NULL;
  if (p->ignored) {
    ignored = ol_binary(b, &ol_op_equal, targets, ol_int_vector(b, &p->ignored->i, 1));
    targets = unless(b, ignored, targets);
  }
  ol_value *class_axis = ol_int_vector(b, (int64_t[]){1}, 1);
  ol_value *places = ol_binary(b, &ol_op_unsqueeze, targets, class_axis);
  ol_value *picked = ol_emit(b, &ol_op_gather_elements, OL_IN(log_probabilities, places),
                             OL_ATTRS(OL_INT("axis", 1)));
  ol_value *losses = ol_unary(b, &ol_op_neg, ol_binary(b, &ol_op_squeeze, picked, class_axis));

  ol_value *weights = ol_number_like(b, losses, 1);
  if (node->in[WEIGHTS]) {
    weights = ol_binary(b, &ol_op_gather, node->in[WEIGHTS], targets);
    losses = ol_mul(b, losses, weights);
  }
  losses = unless(b, ignored, losses);
  if (p->reduction == NONE) return losses;
  ol_value *sum = total(b, &ol_op_reduce_sum, losses);
  if (p->reduction == SUM) return sum;
  if (!ignored && !node->in[WEIGHTS]) return total(b, &ol_op_reduce_mean, losses);
  return ol_div(b, sum, total(b, &ol_op_reduce_sum, unless(b, ignored, weights)));
}

#define LOSS_RECORD                                                              \
  .since = 12,                                                                   \
  .inputs = OL_INPUTS({"input", OL_FLOAT_TYPES}, {"target", OL_INDEX_TYPES},     \
                      {"weight", OL_LIKE(SCORES), OL_OPTIONAL | OL_NOT_WEIGHT}), \
  .params_size = sizeof(loss_params), .parse = loss_parse

static void likelihood_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = likelihood_loss(b, node, node->in[SCORES]);
}

const ol_op ol_op_negative_log_likelihood_loss = {
    .name = "NegativeLogLikelihoodLoss",
    LOSS_RECORD,
    .expand = likelihood_expand,
};

static void cross_entropy_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[1] = ol_emit(b, &ol_op_log_softmax, OL_IN(node->in[SCORES]), OL_ATTRS(OL_INT("axis", 1)));
  out[0] = likelihood_loss(b, node, out[1]);
}

const ol_op ol_op_softmax_cross_entropy_loss = {
    .name = "SoftmaxCrossEntropyLoss",
    LOSS_RECORD,
    .extra_outputs = 1,
    .expand = cross_entropy_expand,
};
