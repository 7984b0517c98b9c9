/* MatMul and Gemm, as compositions of Product. */
#include "ops/common.h"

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
  out[0] = ol_binary(b, &ol_op_product, left, right);
  if (left_is_vector) out[0] = with_axis(b, &ol_op_squeeze, out[0], -2);
  if (right_is_vector) out[0] = with_axis(b, &ol_op_squeeze, out[0], -1);
}

const ol_op ol_op_matmul = {
    .name = "MatMul",
    .since = 1,
    .inputs = OL_INPUTS({"A", OL_F32_TYPE, OL_WEIGHT}, {"B", OL_LIKE(0), OL_WEIGHT}),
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
  out[0] = ol_times(b, ol_binary(b, &ol_op_product, factors[0], factors[1]), p->alpha);

  ol_value *c = node->in[2];
  if (!c || p->beta == 0) return;
  if (c->type.rank > 2) {
    ol_builder_fail(b,
                    OL_BAD_INPUT("'C' is %s, which has too many axes", ol_describe(&c->type).text));
  }
  out[0] = ol_add(b, out[0], ol_times(b, c, p->beta));
}

const ol_op ol_op_gemm = {
    .name = "Gemm",
    .since = 1,
    .inputs = OL_INPUTS({"A", OL_F32_TYPE, OL_WEIGHT}, {"B", OL_LIKE(0), OL_WEIGHT},
                        {"C", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT}),
    .params_size = sizeof(gemm_params),
    .parse = gemm_parse,
    .expand = gemm_expand,
};
