/* Activations that are short formulas in other operators. */
#include "ops/common.h"

static void softsign_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *x = node->in[0];
  out[0] = ol_div(b, x, ol_plus(b, ol_unary(b, &ol_op_abs, x), 1));
}

const ol_op ol_op_softsign = {
    .name = "Softsign",
    .since = 1,
    .inputs = OL_INPUTS({"input", OL_FLOAT_TYPES}),
    .expand = softsign_expand,
};

static void mish_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *x = node->in[0];
  out[0] = ol_mul(b, x, ol_unary(b, &ol_op_tanh, ol_unary(b, &ol_op_softplus, x)));
}

const ol_op ol_op_mish = {
    .name = "Mish",
    .since = 18,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .expand = mish_expand,
};

static void alpha_parse(ol_attr_reader *reader, void *params) {
  *(float *)params = ol_attr_float(reader, "alpha", 1);
}

static void swish_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const float *alpha = node->params;
  ol_value *x = node->in[0];
  out[0] = ol_mul(b, x, ol_unary(b, &ol_op_sigmoid, ol_times(b, x, *alpha)));
}

const ol_op ol_op_swish = {
    .name = "Swish",
    .since = 24,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .params_size = sizeof(float),
    .parse = alpha_parse,
    .expand = swish_expand,
};

/* activation(A) * B, where the activation takes the node's attributes. */
static ol_value *gated(ol_builder *b, const ol_node *node, const ol_op *activation) {
  ol_builder_fail(b, ol_check_same_shape(&node->in[0]->type, &node->in[1]->type));
  return ol_mul(b, ol_emit(b, activation, OL_IN(node->in[0]), node->attrs), node->in[1]);
}

static void swi_glu_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = gated(b, node, &ol_op_swish);
}

const ol_op ol_op_swi_glu = {
    .name = "SwiGLU",
    .since = 28,
    .inputs = OL_INPUTS({"A", OL_FLOAT_TYPES}, {"B", OL_LIKE(0)}),
    .expand = swi_glu_expand,
};

static void ge_glu_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = gated(b, node, &ol_op_gelu);
}

const ol_op ol_op_ge_glu = {
    .name = "GeGLU",
    .since = 29,
    .inputs = OL_INPUTS({"A", OL_FLOAT_TYPES}, {"B", OL_LIKE(0)}),
    .expand = ge_glu_expand,
};

typedef struct {
  float bias, threshold;
} shrink_params;

static void shrink_parse(ol_attr_reader *reader, void *params) {
  shrink_params *p = params;
  p->bias = ol_attr_float(reader, "bias", 0);
  p->threshold = ol_attr_float(reader, "lambd", 0.5f);
}

static void shrink_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const shrink_params *p = node->params;
  orlop_dtype dtype = node->in[0]->type.dtype;
  ol_value *x = ol_cast(b, node->in[0], dtype == ORLOP_FLOAT32 ? dtype : ORLOP_FLOAT64);
  ol_value *above = ol_binary(b, &ol_op_greater, x, ol_number_like(b, x, p->threshold));
  ol_value *below = ol_binary(b, &ol_op_less, x, ol_number_like(b, x, -p->threshold));
  ol_value *lowered = ol_plus(b, x, -p->bias), *raised = ol_plus(b, x, p->bias);
  ol_value *rest = ol_where(b, above, lowered, ol_number_like(b, x, 0));
  out[0] = ol_cast(b, ol_where(b, below, raised, rest), dtype);
}

const ol_op ol_op_shrink = {
    .name = "Shrink",
    .since = 9,
    .inputs = OL_INPUTS({"input", OL_NUMBER_TYPES}),
    .params_size = sizeof(shrink_params),
    .parse = shrink_parse,
    .expand = shrink_expand,
};

static void thresholded_relu_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const float *alpha = node->params;
  ol_value *x = node->in[0];
  ol_value *above = ol_binary(b, &ol_op_greater, x, ol_number_like(b, x, *alpha));
  out[0] = ol_where(b, above, x, ol_number_like(b, x, 0));
}

const ol_op ol_op_thresholded_relu = {
    .name = "ThresholdedRelu",
    .since = 1, /* experimental before opset 10, with the same meaning */
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .params_size = sizeof(float),
    .parse = alpha_parse,
    .expand = thresholded_relu_expand,
};
