/* LinearClassifier and LinearRegressor, as products. */
#include "ops/ml/ml.h"
#include "ops/ml/post_transform.h"

typedef struct {
  ol_array coefficients, intercepts, labels;
  size_t targets, features;
  ol_post_transform transform;
} linear_params;

static void parse_weights(ol_attr_reader *reader, linear_params *p) {
  p->coefficients = ol_attr_array_of(reader, "coefficients", OL_F32_TYPE);
  p->features = ol_attr_divide(reader, "coefficients", p->coefficients, p->targets);
  p->transform = ol_attr_post_transform(reader);
  if (p->intercepts.count) {
    ol_attr_check_count(reader, "intercepts", p->intercepts.count, p->targets);
  }
}

static ol_value *linear_scores(ol_builder *b, const linear_params *p, ol_value *x) {
  ol_value *scores = ol_dot_each(b, ol_as_rows(b, x, p->features), p->coefficients, p->targets);
  if (!p->intercepts.count) return scores;
  return ol_add(b, scores, ol_cast(b, ol_emit_array(b, p->intercepts), scores->type.dtype));
}

static void regressor_parse(ol_attr_reader *reader, void *params) {
  linear_params *p = params;
  p->targets = (size_t)ol_attr_int(reader, "targets", 1);
  p->intercepts = ol_attr_array_of(reader, "intercepts", OL_F32_TYPE);
  parse_weights(reader, p);
}

static void regressor_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const linear_params *p = node->params;
  out[0] = ol_emit_transform(b, p->transform, linear_scores(b, p, node->in[0]));
}

const ol_op ol_op_linear_regressor = {
    .name = "LinearRegressor",
    .domain = OL_ML,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FEATURE_TYPES}),
    .params_size = sizeof(linear_params),
    .parse = regressor_parse,
    .expand = regressor_expand,
};

static void classifier_parse(ol_attr_reader *reader, void *params) {
  linear_params *p = params;
  p->labels = OL_ONE_ARRAY(reader, "classlabels_ints", "classlabels_strings");
  p->intercepts = ol_attr_array_of(reader, "intercepts", OL_F32_TYPE);
  bool one_score_for_two = p->labels.count == 2 && p->intercepts.count == 1;
  p->targets = one_score_for_two ? 1 : p->labels.count;
  parse_weights(reader, p);
}

static ol_value *side_by_side(ol_builder *b, ol_value *left, ol_value *right) {
  return ol_concat(b, OL_IN(left, right), 1);
}

static void classifier_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const linear_params *p = node->params;
  ol_value *scores = linear_scores(b, p, node->in[0]);
  if (p->targets == p->labels.count) {
    out[0] = ol_best_label(b, p->labels, scores);
    out[1] = ol_emit_transform(b, p->transform, scores);
    return;
  }
  /* The one score is the second class's. Unless it gets squashed, it counts as a probability. */
  ol_value *negated = ol_unary(b, &ol_op_neg, scores);
  bool is_probability = p->transform == OL_POST_NONE || p->transform == OL_POST_PROBIT;
  ol_value *first = is_probability ? ol_plus(b, negated, 1) : negated;
  out[0] = ol_best_label(b, p->labels, side_by_side(b, negated, scores));
  out[1] = ol_emit_transform(b, p->transform, side_by_side(b, first, scores));
}

const ol_op ol_op_linear_classifier = {
    .name = "LinearClassifier",
    .domain = OL_ML,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FEATURE_TYPES}),
    .extra_outputs = 1,
    .params_size = sizeof(linear_params),
    .parse = classifier_parse,
    .expand = classifier_expand,
};
