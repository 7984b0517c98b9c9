/* The convolutions of 8-bit operands, as compositions of IntegerConvolve. */
#include "ops/common.h"
#include "ops/quant/integer.h"

static ol_value *convolve(ol_builder *b, const ol_node *node, ol_integer_operands operands) {
  const ol_conv_params *p = node->params;
  const ol_type *w = &operands.w->type;
  if (!ol_check_conv_ranks(b, operands.x, operands.w)) return NULL;
  bool depthwise;
  operands.w = ol_conv_weights(b, operands.w, p->groups, &depthwise);
  operands.x = ol_channels_last(b, operands.x, w->rank);
  ol_attrs attrs = ol_window_attrs(
      b, node, OL_ATTRS(OL_INT("group", p->groups), OL_INT("depthwise", depthwise)));
  return ol_channels_first(b, ol_integer_convolve(b, operands, attrs), w->rank);
}

static void conv_integer_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *const *in = node->in;
  out[0] = convolve(b, node, (ol_integer_operands){in[0], in[1], in[2], in[3]});
}

const ol_op ol_op_conv_integer = {
    .name = "ConvInteger",
    .since = 10,
    .inputs = OL_INPUTS({"x", OL_BYTE_TYPES}, {"w", OL_BYTE_TYPES},
                        {"x_zero_point", OL_LIKE(0), OL_OPTIONAL},
                        {"w_zero_point", OL_LIKE(1), OL_OPTIONAL}),
    .params_size = sizeof(ol_conv_params),
    .parse = ol_conv_parse,
    .expand = conv_integer_expand,
};

static void qlinear_conv_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  enum { X, X_SCALE, X_ZERO, W, W_SCALE, W_ZERO, Y_SCALE, Y_ZERO, BIAS };
  ol_value *const *in = node->in;
  ol_value *scale = ol_div(b, ol_mul(b, in[X_SCALE], in[W_SCALE]), in[Y_SCALE]);
  out[0] = convolve(
      b, node,
      (ol_integer_operands){in[X], in[W], in[X_ZERO], in[W_ZERO], in[BIAS], scale, in[Y_ZERO]});
}

const ol_op ol_op_qlinear_conv = {
    .name = "QLinearConv",
    .since = 10,
    .inputs =
        OL_INPUTS({"x", OL_BYTE_TYPES}, OL_SCALE_INPUT("x_scale"), {"x_zero_point", OL_LIKE(0)},
                  {"w", OL_BYTE_TYPES}, OL_SCALE_INPUT("w_scale"), {"w_zero_point", OL_LIKE(3)},
                  OL_SCALE_INPUT("y_scale"), {"y_zero_point", OL_BYTE_TYPES},
                  {"B", OL_BIT(ORLOP_INT32), OL_OPTIONAL}),
    .params_size = sizeof(ol_conv_params),
    .parse = ol_conv_parse,
    .expand = qlinear_conv_expand,
};
