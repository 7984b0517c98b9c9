/* NegativeLogLikelihoodLoss and SoftmaxCrossEntropyLoss. */
#include "ops/loss/likelihood.h"

#include "ops/math/elementwise.h"

enum { SCORES, TARGETS, WEIGHTS };

void ol_likelihood_parse(ol_attr_reader *reader, void *params) {
  static const char *const reductions[] = {"mean", "sum", "none", NULL};
  ol_likelihood_params *p = params;
  p->reduction = (ol_likelihood_reduction)ol_attr_choice(reader, "reduction", reductions);
  p->ignored = ol_attr_get(reader, "ignore_index", OL_ATTR_INT);
}

static ol_status check_shapes(const ol_likelihood *loss) {
  const ol_type *scores = &loss->log_probabilities->type, *targets = &loss->targets->type;
  bool fits = scores->rank >= 2 && targets->rank == scores->rank - 1;
  for (int i = 0; fits && i < targets->rank; i++) {
    fits = !ol_dims_differ(targets->dims[i], scores->dims[i ? i + 1 : 0]);
  }
  if (!fits) {
    return OL_BAD_INPUT("the targets %s do not fit the scores %s", ol_describe(targets).text,
                        ol_describe(scores).text);
  }
  return ol_check_vector("weight", loss->class_weights ? &loss->class_weights->type : NULL,
                         scores->dims[1]);
}

static ol_value *unless(ol_builder *b, ol_value *ignored, ol_value *x) {
  return ignored ? ol_where(b, ignored, ol_number_like(b, x, 0), x) : x;
}

static ol_value *total(ol_builder *b, const ol_op *op, ol_value *x) {
  return ol_emit(b, op, OL_IN(x), OL_ATTRS(OL_INT("keepdims", 0)));
}

static ol_value *class_axis(ol_builder *b) {
  return ol_int_vector(b, (int64_t[]){1}, 1);
}

/* Each has the shape of the targets, except that `places` also has the class axis. */
typedef struct {
  ol_value *places;
  ol_value *ignored; /* NULL if none is */
  ol_value *weights; /* NULL if all are 1 */
} samples;

static samples read_samples(ol_builder *b, const ol_likelihood *loss) {
  ol_builder_fail(b, check_shapes(loss));
  samples s = {0};
  ol_value *targets = ol_cast(b, loss->targets, ORLOP_INT64);
  if (loss->ignored_target) s.ignored = ol_binary(b, &ol_op_equal, targets, loss->ignored_target);
  targets = unless(b, s.ignored, targets);
  /* Unlike Unsqueeze, this finds out when dynamic dimensions give too few targets. */
  s.places =
      ol_reshape_like(b, targets, ol_reduce_axis(b, &ol_op_reduce_sum, loss->log_probabilities, 1));
  if (loss->class_weights) s.weights = ol_binary(b, &ol_op_gather, loss->class_weights, targets);
  return s;
}

/* With zeros for the ignored samples. */
static ol_value *weights_of(ol_builder *b, const ol_likelihood *loss, const samples *s) {
  ol_value *one = ol_number_like(b, loss->log_probabilities, 1);
  return unless(b, s->ignored, s->weights ? s->weights : ol_expand_like(b, one, loss->targets));
}

static ol_value *quotient_or_zero(ol_builder *b, ol_value *x, ol_value *count) {
  ol_value *nothing_counts = ol_binary(b, &ol_op_equal, count, ol_number_like(b, count, 0));
  return unless(b, nothing_counts, ol_div(b, x, count));
}

ol_value *ol_likelihood_loss(ol_builder *b, const ol_likelihood *loss) {
  samples s = read_samples(b, loss);
  ol_value *picked = ol_emit(b, &ol_op_gather_elements, OL_IN(loss->log_probabilities, s.places),
                             OL_ATTRS(OL_INT("axis", 1)));
  ol_value *losses = ol_unary(b, &ol_op_neg, ol_binary(b, &ol_op_squeeze, picked, class_axis(b)));
  losses = unless(b, s.ignored, s.weights ? ol_mul(b, losses, s.weights) : losses);
  if (loss->reduction == OL_LOSS_EACH) return losses;
  ol_value *sum = total(b, &ol_op_reduce_sum, losses);
  if (loss->reduction == OL_LOSS_SUM) return sum;
  if (!s.ignored && !s.weights) return total(b, &ol_op_reduce_mean, losses);
  ol_value *count = total(b, &ol_op_reduce_sum, weights_of(b, loss, &s));
  return loss->empty_mean_is_zero ? quotient_or_zero(b, sum, count) : ol_div(b, sum, count);
}

ol_value *ol_likelihood_score_gradient(ol_builder *b, const ol_likelihood *loss, ol_value *d_loss) {
  samples s = read_samples(b, loss);
  ol_value *weights = weights_of(b, loss, &s);
  if (loss->reduction != OL_LOSS_EACH) d_loss = ol_reshape(b, d_loss, NULL, 0);
  if (loss->reduction == OL_LOSS_MEAN) {
    d_loss = quotient_or_zero(b, d_loss, total(b, &ol_op_reduce_sum, weights));
  }
  ol_value *shares = ol_mul(b, weights, ol_expand_like(b, d_loss, weights));
  shares = ol_binary(b, &ol_op_unsqueeze, shares, class_axis(b));
  ol_value *spread = ol_mul(b, ol_unary(b, &ol_op_exp, loss->log_probabilities), shares);
  return ol_emit(b, &ol_op_scatter_elements,
                 OL_IN(spread, s.places, ol_unary(b, &ol_op_neg, shares)),
                 OL_ATTRS(OL_INT("axis", 1), OL_STRING("reduction", "add")));
}

static ol_value *likelihood_loss(ol_builder *b, const ol_node *node, ol_value *log_probabilities) {
  const ol_likelihood_params *p = node->params;
  ol_likelihood loss = {p->reduction, log_probabilities, node->in[TARGETS], node->in[WEIGHTS]};
  if (p->ignored) loss.ignored_target = ol_emit_data(b, &(ol_type){ORLOP_INT64}, &p->ignored->i);
  return ol_likelihood_loss(b, &loss);
}

#define LOSS_RECORD                                                              \
  .since = 12,                                                                   \
  .inputs = OL_INPUTS({"input", OL_FLOAT_TYPES}, {"target", OL_INDEX_TYPES},     \
                      {"weight", OL_LIKE(SCORES), OL_OPTIONAL | OL_NOT_WEIGHT}), \
  .params_size = sizeof(ol_likelihood_params), .parse = ol_likelihood_parse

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
