/* MatMul and Gemm, as compositions of Product. */
#include <math.h>

#include "ops/common.h"
#include "ops/linear/product.h"

static ol_value *with_axis(ol_builder *b, const ol_op *op, ol_value *x, int64_t axis) {
  return ol_binary(b, op, x, ol_int_vector(b, &axis, 1));
}

/* A vector is a row on the left and a column on the right, and its extra axis goes again. */
static void matmul_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *left = node->in[0];
  ol_value *right = node->in[1];
  bool left_is_vector = left->type.rank == 1;
  bool right_is_vector = right->type.rank == 1;
  if (left_is_vector) left = with_axis(b, &ol_op_unsqueeze, left, 0);
  if (right_is_vector) right = with_axis(b, &ol_op_unsqueeze, right, 1);
  out[0] = ol_product(b, left, right);
  if (left_is_vector) out[0] = with_axis(b, &ol_op_squeeze, out[0], -2);
  if (right_is_vector) out[0] = with_axis(b, &ol_op_squeeze, out[0], -1);
}

const ol_op ol_op_matmul = {
    .name = "MatMul",
    .since = 1,
    .inputs = OL_INPUTS({"A", OL_NUMBER_TYPES, OL_WEIGHT}, {"B", OL_LIKE(0), OL_WEIGHT}),
    .expand = matmul_expand,
};

typedef struct {
  float alpha, beta;
  bool transposes[2];
} gemm_params;

static void gemm_parse(ol_attr_reader *reader, void *params) {
  gemm_params *p = params;
  p->alpha = ol_attr_float(reader, "alpha", 1);
  p->beta = ol_attr_float(reader, "beta", 1);
  p->transposes[0] = ol_attr_bool(reader, "transA", false);
  p->transposes[1] = ol_attr_bool(reader, "transB", false);
}

static bool is_natural(float number) {
  return number >= 0 && number == floorf(number);
}

static void gemm_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const gemm_params *p = node->params;
  ol_value *factors[2];
  for (size_t i = 0; i < OL_COUNT(factors); i++) {
    const ol_type *type = &node->in[i]->type;
    if (type->rank >= 0 && type->rank != 2) {
      ol_builder_fail(b, OL_BAD_INPUT("'%s' is %s, but must be a matrix",
                                      ol_op_input(node->op, i)->name, ol_describe(type).text));
    }
    factors[i] =
        p->transposes[i] ? ol_transpose(b, node->in[i], (int64_t[]){1, 0}, 2) : node->in[i];
  }

  /* Integers are scaled in float64 unless the factors are natural numbers, and then truncated. */
  orlop_dtype dtype = node->in[0]->type.dtype;
  bool exact = ol_dtype_in(dtype, OL_FLOAT_TYPES) || (is_natural(p->alpha) && is_natural(p->beta));
  orlop_dtype working = exact ? dtype : ORLOP_FLOAT64;
  ol_value *y = ol_times(b, ol_cast(b, ol_product(b, factors[0], factors[1]), working), p->alpha);

  ol_value *c = node->in[2];
  if (!c || p->beta == 0) {
    out[0] = ol_cast(b, y, dtype);
    return;
  }
  if (c->type.rank > 2) {
    ol_builder_fail(b,
                    OL_BAD_INPUT("'C' is %s, which has too many axes", ol_describe(&c->type).text));
  }
  out[0] = ol_cast(b, ol_add(b, y, ol_times(b, ol_cast(b, c, working), p->beta)), dtype);
}

const ol_op ol_op_gemm = {
    .name = "Gemm",
    .since = 1,
    .inputs = OL_INPUTS({"A", OL_NUMBER_TYPES, OL_WEIGHT}, {"B", OL_LIKE(0), OL_WEIGHT},
                        {"C", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT}),
    .params_size = sizeof(gemm_params),
    .parse = gemm_parse,
    .expand = gemm_expand,
};
