/* Cross entropy with the ignored label as an input, and the gradients of cross entropy. */
#include "ops/dtype_attribute.h"
#include "ops/loss/likelihood.h"
#include "ops/ort_training/records.h"

/* Where a node names no label to ignore. */
#define DEFAULT_IGNORED_LABEL (-1)

typedef struct {
  ol_likelihood_params likelihood;
  orlop_dtype output_dtype; /* ORLOP_UNDEFINED for that of the scores */
} loss_params;

static void loss_parse(ol_attr_reader *reader, void *params) {
  loss_params *p = params;
  ol_likelihood_parse(reader, &p->likelihood);
  if (ol_attr_int(reader, "output_type", ORLOP_UNDEFINED) == ORLOP_UNDEFINED) return;
  p->output_dtype =
      ol_attr_output_dtype(reader, "output_type", OL_FLOAT_TYPES | OL_HALF_TYPES, ORLOP_UNDEFINED);
}

static ol_value *as_output(ol_builder *b, const loss_params *p, ol_value *x) {
  return p->output_dtype ? ol_cast(b, x, p->output_dtype) : x;
}

static ol_value *ignored_label(ol_builder *b, const loss_params *p, ol_value *input) {
  if (input) return ol_as_scalar(b, "ignore_index", input);
  int64_t label = p->likelihood.ignored ? p->likelihood.ignored->i : DEFAULT_IGNORED_LABEL;
  return ol_emit_data(b, &(ol_type){ORLOP_INT64}, &label);
}

static void loss_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  enum { SCORES, LABELS, WEIGHTS, IGNORED };
  const loss_params *p = node->params;
  ol_value *log_probabilities =
      ol_emit(b, &ol_op_log_softmax, OL_IN(node->in[SCORES]), OL_ATTRS(OL_INT("axis", 1)));
  ol_likelihood loss = {p->likelihood.reduction,
                        log_probabilities,
                        node->in[LABELS],
                        node->in[WEIGHTS],
                        ignored_label(b, p, node->in[IGNORED]),
                        .empty_mean_is_zero = true};
  out[0] = as_output(b, p, ol_likelihood_loss(b, &loss));
  out[1] = as_output(b, p, log_probabilities);
}

const ol_op ol_op_ort_cross_entropy_internal = {
    OL_ORT_RECORD("SoftmaxCrossEntropyLossInternal"),
    .inputs = OL_INPUTS({"scores", OL_FLOAT_TYPES}, {"labels", OL_INDEX_TYPES},
                        {"weights", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT},
                        {"ignore_index", OL_BIT(ORLOP_INT64), OL_OPTIONAL}),
    .extra_outputs = 1,
    .params_size = sizeof(loss_params),
    .parse = loss_parse,
    .expand = loss_expand,
};

static void gradient_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  enum { DY, LOG_PROBABILITIES, LABELS, WEIGHTS, IGNORED, BIAS };
  const loss_params *p = node->params;
  bool is_internal = node->op == &ol_op_ort_cross_entropy_internal_grad;
  ol_likelihood loss = {p->likelihood.reduction, node->in[LOG_PROBABILITIES], node->in[LABELS],
                        node->in[WEIGHTS],
                        ignored_label(b, p, is_internal ? node->in[IGNORED] : NULL)};
  ol_value *gradient = ol_likelihood_score_gradient(b, &loss, node->in[DY]);
  if (is_internal && node->in[BIAS]) {
    gradient = ol_add(b, gradient, ol_reshape_like(b, node->in[BIAS], gradient));
  }
  out[0] = as_output(b, p, gradient);
}

#define GRADIENT_INPUTS                                                          \
  {"dY", OL_FLOAT_TYPES}, {"log_prob", OL_LIKE(0)}, {"label", OL_INDEX_TYPES}, { \
    "weight", OL_LIKE(0), OL_OPTIONAL                                            \
  }

const ol_op ol_op_ort_cross_entropy_grad = {
    OL_ORT_BACKWARD_RECORD("SoftmaxCrossEntropyLossGrad"),
    .inputs = OL_INPUTS(GRADIENT_INPUTS),
    .params_size = sizeof(loss_params),
    .parse = loss_parse,
    .expand = gradient_expand,
};

const ol_op ol_op_ort_cross_entropy_internal_grad = {
    OL_ORT_BACKWARD_RECORD("SoftmaxCrossEntropyLossInternalGrad"),
    .inputs = OL_INPUTS(GRADIENT_INPUTS, {"ignore_index", OL_BIT(ORLOP_INT64), OL_OPTIONAL},
                        {"bias", OL_LIKE(0), OL_OPTIONAL}),
    .params_size = sizeof(loss_params),
    .parse = loss_parse,
    .expand = gradient_expand,
};
