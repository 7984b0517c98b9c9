/* The matrix products of 8-bit operands, as compositions of IntegerProduct. */
#include "ops/contrib/contrib.h"
#include "ops/quant/integer.h"

/* A vector of the left operand's scales or zero points runs down its rows. */
static ol_value *by_row(ol_builder *b, ol_value *x) {
  return x && x->type.rank == 1 ? ol_reshape(b, x, (int64_t[]){0, 1}, 2) : x;
}

static void matmul_integer_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *const *in = node->in;
  out[0] = ol_integer_product(b, (ol_integer_operands){in[0], in[1], by_row(b, in[2]), in[3]});
}

const ol_op ol_op_matmul_integer = {
    .name = "MatMulInteger",
    .since = 10,
    .inputs = OL_INPUTS({"A", OL_BYTE_TYPES}, {"B", OL_BYTE_TYPES},
                        {"a_zero_point", OL_LIKE(0), OL_OPTIONAL},
                        {"b_zero_point", OL_LIKE(1), OL_OPTIONAL}),
    .expand = matmul_integer_expand,
};

static ol_value *dequantize(ol_builder *b, ol_value *x, ol_value *scale, ol_value *zero) {
  return ol_mul(b, ol_sub(b, ol_cast(b, x, ORLOP_FLOAT32), ol_cast(b, zero, ORLOP_FLOAT32)), scale);
}

static ol_value *quantize(ol_builder *b, ol_value *x, ol_value *scale, ol_value *zero) {
  return ol_emit(b, &ol_op_quantize_linear, OL_IN(x, scale, zero), OL_NO_ATTRS);
}

static void qlinear_matmul_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  enum { A, A_SCALE, A_ZERO, B, B_SCALE, B_ZERO, Y_SCALE, Y_ZERO };
  ol_value *const *in = node->in;
  ol_value *a_scale = by_row(b, in[A_SCALE]);
  ol_value *a_zero = by_row(b, in[A_ZERO]);
  ol_dtypes used =
      OL_BIT(in[A]->type.dtype) | OL_BIT(in[B]->type.dtype) | OL_BIT(in[Y_ZERO]->type.dtype);
  if (used & OL_FLOAT8_TYPES) {
    bool is_vector = in[A]->type.rank == 1;
    ol_value *left =
        dequantize(b, in[A], is_vector ? in[A_SCALE] : a_scale, is_vector ? in[A_ZERO] : a_zero);
    ol_value *right = dequantize(b, in[B], in[B_SCALE], in[B_ZERO]);
    out[0] = quantize(b, ol_binary(b, &ol_op_matmul, left, right), in[Y_SCALE], in[Y_ZERO]);
    return;
  }
  ol_value *scale = ol_div(b, ol_mul(b, a_scale, in[B_SCALE]), in[Y_SCALE]);
  out[0] = ol_integer_product(b, (ol_integer_operands){in[A], in[B], a_zero, in[B_ZERO],
                                                       .scale = scale, .y_zero = in[Y_ZERO]});
}

const ol_op ol_op_qlinear_matmul = {
    .name = "QLinearMatMul",
    .since = 10,
    .inputs =
        OL_INPUTS({"a", OL_BYTE_TYPES | OL_FLOAT8_TYPES}, OL_SCALE_INPUT("a_scale"),
                  {"a_zero_point", OL_LIKE(0)}, {"b", OL_BYTE_TYPES | OL_FLOAT8_TYPES},
                  OL_SCALE_INPUT("b_scale"), {"b_zero_point", OL_LIKE(3)},
                  OL_SCALE_INPUT("y_scale"), {"y_zero_point", OL_BYTE_TYPES | OL_FLOAT8_TYPES}),
    .expand = qlinear_matmul_expand,
};

static void integer_to_float_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  enum { A, B, A_SCALE, B_SCALE, A_ZERO, B_ZERO, BIAS };
  ol_value *const *in = node->in;
  ol_value *scale = ol_mul(b, in[A_SCALE], in[B_SCALE]);
  out[0] = ol_integer_product(
      b, (ol_integer_operands){in[A], in[B], by_row(b, in[A_ZERO]), in[B_ZERO], .scale = scale});
  if (in[BIAS]) out[0] = ol_add(b, out[0], in[BIAS]);
}

const ol_op ol_op_matmul_integer_to_float = {
    .name = "MatMulIntegerToFloat",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs = OL_INPUTS({"A", OL_BYTE_TYPES}, {"B", OL_BYTE_TYPES}, OL_SCALE_INPUT("a_scale"),
                        OL_SCALE_INPUT("b_scale"), {"a_zero_point", OL_LIKE(0), OL_OPTIONAL},
                        {"b_zero_point", OL_LIKE(1), OL_OPTIONAL},
                        {"bias", OL_F32_TYPE, OL_OPTIONAL | OL_WEIGHT}),
    .expand = integer_to_float_expand,
};

static void dynamic_matmul_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  enum { A, B, B_SCALE, B_ZERO, BIAS };
  ol_value *const *in = node->in;
  ol_value *a[3]; /* with its scale and zero point */
  ol_emit_outputs(b, &ol_op_dynamic_quantize_linear, OL_IN(in[A]), OL_NO_ATTRS, a, OL_COUNT(a));
  out[0] = ol_emit(b, &ol_op_matmul_integer_to_float,
                   OL_IN(a[0], in[B], a[1], in[B_SCALE], a[2], in[B_ZERO], in[BIAS]), OL_NO_ATTRS);
}

const ol_op ol_op_dynamic_quantize_matmul = {
    .name = "DynamicQuantizeMatMul",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs = OL_INPUTS({"A", OL_F32_TYPE}, {"B", OL_BYTE_TYPES}, OL_SCALE_INPUT("b_scale"),
                        {"b_zero_point", OL_LIKE(1), OL_OPTIONAL},
                        {"bias", OL_F32_TYPE, OL_OPTIONAL | OL_WEIGHT}),
    .expand = dynamic_matmul_expand,
};

typedef struct {
  float alpha;
  bool transposes_a, transposes_b;
} qgemm_params;

static void qgemm_parse(ol_attr_reader *reader, void *params) {
  qgemm_params *p = params;
  p->alpha = ol_attr_float(reader, "alpha", 1);
  p->transposes_a = ol_attr_bool(reader, "transA", false);
  p->transposes_b = ol_attr_bool(reader, "transB", false);
}

static ol_value *matrix(ol_builder *b, ol_value *x, bool transposes) {
  if (x->type.rank >= 0 && x->type.rank != 2) {
    return ol_builder_fail(b, OL_BAD_INPUT("%s is not a matrix", ol_describe(&x->type).text));
  }
  return transposes ? ol_transpose(b, x, (int64_t[]){1, 0}, 2) : x;
}

static void qgemm_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  enum { A, A_SCALE, A_ZERO, B, B_SCALE, B_ZERO, C, Y_SCALE, Y_ZERO };
  const qgemm_params *p = node->params;
  ol_value *const *in = node->in;
  ol_integer_operands o = {matrix(b, in[A], p->transposes_a), matrix(b, in[B], p->transposes_b),
                           by_row(b, in[A_ZERO]), in[B_ZERO]};
  ol_value *scale = ol_mul(b, ol_times(b, by_row(b, in[A_SCALE]), p->alpha), in[B_SCALE]);
  if (!in[Y_SCALE] != !in[Y_ZERO]) {
    ol_builder_fail(b, OL_BAD_INPUT("it needs both 'y_scale' and 'y_zero_point', or neither"));
  }
  if (in[Y_SCALE]) scale = ol_div(b, scale, in[Y_SCALE]);

  const ol_type *c = in[C] ? &in[C]->type : NULL;
  if (!c || (c->rank == 1 && ol_dims_equal(c->dims[0], o.w->type.dims[1]))) {
    o.offsets = in[C];
    o.scale = scale;
    o.y_zero = in[Y_ZERO];
    out[0] = ol_integer_product(b, o);
    return;
  }
  ol_value *sums = ol_add(b, ol_integer_product(b, o), in[C]);
  out[0] = ol_mul(b, ol_cast(b, sums, ORLOP_FLOAT32), scale);
  if (in[Y_ZERO]) out[0] = quantize(b, out[0], ol_scalar(b, ORLOP_FLOAT32, 1), in[Y_ZERO]);
}

const ol_op ol_op_qgemm = {
    .name = "QGemm",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs =
        OL_INPUTS({"A", OL_BYTE_TYPES}, OL_SCALE_INPUT("a_scale"), {"a_zero_point", OL_LIKE(0)},
                  {"B", OL_BYTE_TYPES}, OL_SCALE_INPUT("b_scale"), {"b_zero_point", OL_LIKE(3)},
                  {"C", OL_BIT(ORLOP_INT32), OL_OPTIONAL},
                  {"y_scale", OL_F32_TYPE, OL_OPTIONAL | OL_NOT_WEIGHT},
                  {"y_zero_point", OL_BYTE_TYPES, OL_OPTIONAL}),
    .params_size = sizeof(qgemm_params),
    .parse = qgemm_parse,
    .expand = qgemm_expand,
};
