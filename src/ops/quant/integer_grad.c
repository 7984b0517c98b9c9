/* The gradients of IntegerProduct and IntegerConvolve, which are computed in float32. */
#include "ops/common.h"
#include "ops/quant/coded.h"
#include "ops/quant/frozen.h"
#include "ops/quant/integer.h"
#include "ops/quant/straight_through.h"

static ol_value *as_floats(ol_builder *b, ol_value *x) {
  return x ? ol_cast(b, x, ORLOP_FLOAT32) : NULL;
}

/* For an operand of one element, whatever its rank. */
static ol_value *as_scalar(ol_builder *b, ol_value *x) {
  return x ? ol_reshape(b, x, NULL, 0) : NULL;
}

static ol_value *centred(ol_builder *b, ol_value *codes, ol_value *zero) {
  ol_value *x = as_floats(b, ol_each_run(b, codes));
  return zero ? ol_sub(b, x, as_floats(b, zero)) : x;
}

/* The node's result, had it only the inputs before `end`. */
static ol_value *stopped_early(ol_builder *b, const ol_node *node, size_t end) {
  return ol_emit_copy(b, node, (ol_values){node->in, end}, OL_NO_ATTRS);
}

/* Sets the gradients of the scale and the offsets, and returns that of the integer sums. */
static ol_value *gradient_of_sums(ol_builder *b, ol_grad *g) {
  const ol_node *node = g->node;
  ol_value *dy = g->d_out[0], *scale = node->in[OL_SCALE], *y_zero = node->in[OL_Y_ZERO];
  if (y_zero) {
    /* A code at the end of its range does not tell whether it was cut off. */
    ol_value *steps = stopped_early(b, node, OL_Y_SCALE);
    dy = ol_unless_saturated(b, dy, steps, as_floats(b, as_scalar(b, y_zero)), y_zero->type.dtype);
  }
  if (g->wanted[OL_SCALE]) {
    ol_value *sums = as_floats(b, stopped_early(b, node, OL_SCALE));
    g->d_in[OL_SCALE] = ol_sum_like(b, ol_mul(b, dy, sums), scale);
  }
  if (scale) dy = ol_mul(b, dy, scale);
  if (g->wanted[OL_OFFSETS]) {
    g->d_in[OL_OFFSETS] = ol_sum_like(b, dy, as_floats(b, node->in[OL_OFFSETS]));
  }
  return dy;
}

/* dy times the transpose of a constant matrix, which stays in 8 bits. */
static ol_value *through_frozen_matrix(ol_builder *b, ol_value *dy, ol_value *w, ol_value *zero) {
  int64_t k = w->type.dims[0], n = w->type.dims[1];
  ol_value *shape = ol_int_vector(b, (int64_t[]){n, 1}, 2);
  ol_coded_weights weights = {
      .k = k,
      .n = n,
      .bits = 8,
      .block_size = k,
      .codes = w,
      .row_stride = n,
      .column_stride = 1,
      .scales = ol_binary(b, &ol_op_expand, ol_scalar(b, ORLOP_FLOAT32, 1), shape),
      .zero = (float)ol_code_flip(w->type.dtype),
      .transposed = true};
  if (zero) {
    ol_value *column = ol_reshape(b, as_floats(b, zero), (int64_t[]){-1, 1}, 2);
    weights.zeros = ol_binary(b, &ol_op_expand, ol_plus(b, column, weights.zero), shape);
  }
  return ol_coded_product(b, dy, &weights);
}

static bool is_frozen_matrix(const ol_value *w) {
  return w->is_constant && w->type.rank == 2 && ol_type_concrete(&w->type) &&
         ol_type_count(&w->type) > 0;
}

/* Applies the rule of the float operator. Nothing reads its node, so that never runs. */
static void as_float_rule(ol_builder *b, ol_grad *g, const ol_op *op, ol_value *dy, ol_value *x,
                          ol_value *w) {
  const ol_node *node = ol_emit(b, op, OL_IN(x, w), g->node->attrs)->producer;
  ol_value **d_in = node ? ol_builder_alloc(b, node->input_count, sizeof(ol_value *)) : NULL;
  bool *wanted = node ? ol_builder_alloc(b, node->input_count, sizeof(bool)) : NULL;
  if (!d_in || !wanted) return;
  wanted[OL_DATA] = g->wanted[OL_DATA];
  wanted[OL_WEIGHTS] = g->wanted[OL_UNPACKED];
  op->grad(b, &(ol_grad){node, node->params, node->in, node->out, &dy, d_in, wanted});
  g->d_in[OL_DATA] = d_in[OL_DATA];
  g->d_in[OL_UNPACKED] = d_in[OL_WEIGHTS];
}

void ol_integer_product_grad(ol_builder *b, ol_grad *g) {
  ol_value *const *in = g->node->in;
  ol_value *dy = gradient_of_sums(b, g);
  if (is_frozen_matrix(in[OL_UNPACKED])) {
    g->d_in[OL_DATA] = through_frozen_matrix(b, dy, in[OL_UNPACKED], in[OL_W_ZERO]);
    return;
  }
  ol_value *x = centred(b, in[OL_DATA], in[OL_X_ZERO]);
  as_float_rule(b, g, &ol_op_product, dy, x, centred(b, in[OL_UNPACKED], in[OL_W_ZERO]));
}

void ol_integer_convolve_grad(ol_builder *b, ol_grad *g) {
  const ol_conv_params *p = g->params;
  ol_value *const *in = g->node->in;
  ol_value *w_zero = in[OL_W_ZERO];
  if (w_zero && !p->depthwise) { /* the filters are the first axis, and not the last */
    int64_t dims[OL_MAX_RANK];
    int rank = in[OL_UNPACKED]->type.rank;
    for (int i = 0; i < rank; i++) dims[i] = i == 0 ? -1 : 1;
    w_zero = ol_reshape(b, w_zero, dims, rank);
  }
  ol_value *dy = gradient_of_sums(b, g);
  ol_value *x = centred(b, in[OL_DATA], as_scalar(b, in[OL_X_ZERO]));
  as_float_rule(b, g, &ol_op_convolve, dy, x, centred(b, in[OL_UNPACKED], w_zero));
}
