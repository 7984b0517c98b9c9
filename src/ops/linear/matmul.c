/* MatMul and Gemm, as compositions of Product. */
#include <math.h>

#include "ops/dimensions.h"
#include "ops/linear/product.h"
#include "ops/misfits.h"

/* A vector is a row on the left and a column on the right, and its extra axis goes again. */
static ol_value *multiply(ol_builder *b, ol_value *left, ol_value *right) {
  bool left_is_vector = left->type.rank == 1;
  bool right_is_vector = right->type.rank == 1;
  if (left_is_vector) left = ol_unsqueeze(b, left, 0);
  if (right_is_vector) right = ol_unsqueeze(b, right, 1);
  ol_value *y = ol_product(b, left, right);
  if (left_is_vector) y = ol_squeeze(b, y, -2);
  return right_is_vector ? ol_squeeze(b, y, -1) : y;
}

static void matmul_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = multiply(b, node->in[0], node->in[1]);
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

/* From opset 29 on, A may be a vector or a batch of matrices. */
static ol_value *gemm_factor(ol_builder *b, const ol_node *node, size_t index) {
  const gemm_params *p = node->params;
  ol_value *x = node->in[index];
  int rank = x->type.rank < 0 ? 2 : x->type.rank;
  if (rank != 2 && (index != 0 || node->opset < 29)) {
    return ol_builder_fail(
        b, OL_BAD_INPUT("'%s' is %s, but must be a matrix", ol_op_input(node->op, index)->name,
                        ol_describe(&x->type).text));
  }
  if (!p->transposes[index] || rank < 2) return x;
  return rank == 2 ? ol_transpose(b, x, (int64_t[]){1, 0}, 2)
                   : ol_move_axis(b, x, rank - 1, rank - 2);
}

static void gemm_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const gemm_params *p = node->params;
  ol_value *left = gemm_factor(b, node, 0);
  ol_value *right = gemm_factor(b, node, 1);

  /* Integers are scaled in float64 unless the factors are natural numbers, and then truncated. */
  orlop_dtype dtype = node->in[0]->type.dtype;
  bool exact = ol_dtype_in(dtype, OL_FLOAT_TYPES) || (is_natural(p->alpha) && is_natural(p->beta));
  orlop_dtype working = exact ? dtype : ORLOP_FLOAT64;
  ol_value *y = ol_times(b, ol_cast(b, multiply(b, left, right), working), p->alpha);

  ol_value *c = node->in[2];
  if (!c || p->beta == 0) {
    out[0] = ol_cast(b, y, dtype);
    return;
  }
  ol_forbid_widening(b, "C", c, y);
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
