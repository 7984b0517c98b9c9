/* The quantized forms of float operators: each dequantizes, computes in float32, and quantizes. */
#include "ops/contrib/contrib.h"
#include "ops/conv/geometry.h"
#include "ops/quant/integer.h"

#define ZERO_POINT(name, like) {name, OL_LIKE(like), OL_OPTIONAL}

#define UNARY_INPUTS                                                                        \
  OL_INPUTS({"X", OL_BYTE_TYPES}, OL_SCALE_INPUT("X_scale"), ZERO_POINT("X_zero_point", 0), \
            OL_SCALE_INPUT("Y_scale"), ZERO_POINT("Y_zero_point", 0))

#define BINARY_INPUTS                                                                       \
  OL_INPUTS({"A", OL_BYTE_TYPES}, OL_SCALE_INPUT("A_scale"), ZERO_POINT("A_zero_point", 0), \
            {"B", OL_LIKE(0)}, OL_SCALE_INPUT("B_scale"), ZERO_POINT("B_zero_point", 0),    \
            OL_SCALE_INPUT("C_scale"), ZERO_POINT("C_zero_point", 0))

#define CONTRIB(op_name) .name = (op_name), .domain = OL_CONTRIB_DOMAIN, .since = 1

/* `in` is a tensor, its scale and its zero point. */
static ol_value *dequantize(ol_builder *b, ol_value *const *in) {
  return ol_emit(b, &ol_op_dequantize_linear, (ol_values){in, 3}, OL_NO_ATTRS);
}

/* To the type of `like`. `in` is a scale and a zero point. */
static ol_value *quantize(ol_builder *b, ol_value *x, ol_value *const *in, const ol_value *like) {
  return ol_emit(b, &ol_op_quantize_linear, OL_IN(x, in[0], in[1]),
                 OL_ATTRS(OL_INT("output_dtype", like->type.dtype)));
}

static ol_value *binary(ol_builder *b, const ol_op *op, ol_value *const *in) {
  ol_value *left = dequantize(b, in);
  return quantize(b, ol_binary(b, op, left, dequantize(b, in + 3)), in + 6, in[0]);
}

static void add_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = binary(b, &ol_op_add, node->in);
}

const ol_op ol_op_qlinear_add = {CONTRIB("QLinearAdd"), .inputs = BINARY_INPUTS,
                                 .expand = add_expand};

static void mul_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = binary(b, &ol_op_mul, node->in);
}

const ol_op ol_op_qlinear_mul = {CONTRIB("QLinearMul"), .inputs = BINARY_INPUTS,
                                 .expand = mul_expand};

static ol_value *quantize_result(ol_builder *b, const ol_node *node, ol_value *y) {
  return quantize(b, y, node->in + 3, node->in[0]);
}

static ol_value *unary(ol_builder *b, const ol_op *op, const ol_node *node) {
  return quantize_result(b, node, ol_emit(b, op, OL_IN(dequantize(b, node->in)), node->attrs));
}

static void sigmoid_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = unary(b, &ol_op_sigmoid, node);
}

const ol_op ol_op_qlinear_sigmoid = {CONTRIB("QLinearSigmoid"), .inputs = UNARY_INPUTS,
                                     .expand = sigmoid_expand};

static void leaky_relu_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = unary(b, &ol_op_leaky_relu, node);
}

const ol_op ol_op_qlinear_leaky_relu = {CONTRIB("QLinearLeakyRelu"), .inputs = UNARY_INPUTS,
                                        .expand = leaky_relu_expand};

typedef struct {
  int64_t axis, opset;
} softmax_params;

static void softmax_parse(ol_attr_reader *reader, void *params) {
  softmax_params *p = params;
  p->axis = ol_attr_int(reader, "axis", -1);
  ol_attr_require(reader, "opset");
  p->opset = ol_attr_int(reader, "opset", OL_NEWEST_OPSET);
}

static void softmax_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const softmax_params *p = node->params;
  int opset = (int)OL_MIN(OL_MAX(p->opset, 1), OL_NEWEST_OPSET);
  ol_emit_like(b, &ol_op_softmax, opset, node, OL_IN(dequantize(b, node->in)),
               OL_ATTRS(OL_INT("axis", p->axis)), out);
  out[0] = quantize_result(b, node, out[0]);
}

const ol_op ol_op_qlinear_softmax = {
    CONTRIB("QLinearSoftmax"), .inputs = UNARY_INPUTS,   .params_size = sizeof(softmax_params),
    .parse = softmax_parse,    .expand = softmax_expand,
};

static void pool_parse(ol_attr_reader *reader, void *params) {
  *(bool *)params = ol_attr_bool(reader, "channels_last", false);
}

static ol_value *pool(ol_builder *b, const ol_op *op, const ol_node *node) {
  bool channels_last = *(const bool *)node->params;
  ol_value *x = dequantize(b, node->in);
  int rank = x->type.rank;
  ol_builder_fail(b, ol_check_image_rank(rank));
  if (b->status) return NULL;
  ol_value *y =
      ol_emit(b, op, OL_IN(channels_last ? ol_channels_first(b, x, rank) : x), node->attrs);
  return quantize_result(b, node, channels_last ? ol_channels_last(b, y, rank) : y);
}

static void average_pool_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = pool(b, &ol_op_average_pool, node);
}

const ol_op ol_op_qlinear_average_pool = {
    CONTRIB("QLinearAveragePool"), .inputs = UNARY_INPUTS,        .params_size = sizeof(bool),
    .parse = pool_parse,           .expand = average_pool_expand,
};

static void global_pool_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = pool(b, &ol_op_global_average_pool, node);
}

const ol_op ol_op_qlinear_global_average_pool = {
    CONTRIB("QLinearGlobalAveragePool"), .inputs = UNARY_INPUTS,
    .params_size = sizeof(bool),         .parse = pool_parse,
    .expand = global_pool_expand,
};

static void concat_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  size_t count = (node->input_count - 2) / 3;
  if (node->input_count != 2 + 3 * count) {
    ol_builder_fail(b, OL_BAD_INPUT("each tensor must come with a scale and a zero point"));
  }
  ol_value **parts = ol_builder_alloc(b, count, sizeof(ol_value *));
  if (b->status) return;
  for (size_t i = 0; i < count; i++) parts[i] = dequantize(b, node->in + 2 + 3 * i);
  ol_value *whole = ol_emit(b, &ol_op_concat, (ol_values){parts, count}, node->attrs);
  out[0] = quantize(b, whole, node->in, node->in[1]);
}

const ol_op ol_op_qlinear_concat = {
    CONTRIB("QLinearConcat"),
    .inputs =
        OL_INPUTS(OL_SCALE_INPUT("Y_scale"), {"Y_zero_point", OL_BYTE_TYPES},
                  {"inputs", OL_BYTE_TYPES | OL_F32_TYPE, OL_VARIADIC | OL_MIXED | OL_NOT_WEIGHT}),
    .expand = concat_expand,
};

static void where_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *const *in = node->in;
  ol_value *x = dequantize(b, in + 1);
  ol_value *y = dequantize(b, in + 4);
  out[0] = quantize(b, ol_emit(b, &ol_op_where, OL_IN(in[0], x, y), OL_NO_ATTRS), in + 7, in[1]);
}

const ol_op ol_op_qlinear_where = {
    CONTRIB("QLinearWhere"),
    .inputs = OL_INPUTS({"condition", OL_BOOL_TYPE}, {"X", OL_BYTE_TYPES},
                        OL_SCALE_INPUT("x_scale"), ZERO_POINT("x_zero_point", 1), {"Y", OL_LIKE(1)},
                        OL_SCALE_INPUT("y_scale"), ZERO_POINT("y_zero_point", 1),
                        OL_SCALE_INPUT("z_scale"), ZERO_POINT("z_zero_point", 1)),
    .expand = where_expand,
};
