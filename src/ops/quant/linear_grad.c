/* The gradients of QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear. Those of a pair's
 * shared scale add up to the one of learned step size quantization (Esser et al., 2020). */
#include "kernels/minifloat.h"
#include "ops/common.h"
#include "ops/dimensions.h"
#include "ops/index/addressing.h"
#include "ops/math/clamp.h"
#include "ops/quant/frozen.h"
#include "ops/quant/linear.h"
#include "ops/quant/straight_through.h"

enum { X, SCALE, ZERO };

ol_value *ol_unless_saturated(ol_builder *b, ol_value *dy, ol_value *steps, ol_value *zero,
                              orlop_dtype dtype) {
  ol_bounds outside;
  if (ol_dtype_in(dtype, OL_MINIFLOAT_TYPES)) {
    outside.max = ol_minifloat_overflow(dtype);
    outside.min = -outside.max;
  } else {
    ol_bounds codes = ol_integer_code_range(dtype);
    outside = (ol_bounds){codes.min - 1, codes.max + 1};
    steps = ol_unary(b, &ol_op_round, steps);
  }
  if (zero) steps = ol_add(b, steps, zero);
  return ol_emit(b, &ol_op_clamp_grad, OL_IN(dy, steps), OL_ATTRS(OL_BOUNDS_ATTRS(outside)));
}

/* How a node's scales or zero points cover its tensor. */
typedef struct {
  ol_value *given;  /* as float32 */
  ol_value *spread; /* the same, in a shape that broadcasts to the tensor's */
  ol_value *blocks; /* NULL, or the block of each place along `axis` */
  int axis;
} cover;

static cover cover_of(ol_builder *b, const ol_node *node, size_t input) {
  if (!node->in[input] || !ol_need_rank(b, node->in[X])) return (cover){0};
  const ol_quantization *p = node->params;
  const ol_type *type = &node->in[input]->type;
  int rank = node->in[X]->type.rank;
  cover c = {ol_cast(b, node->in[input], ORLOP_FLOAT32)};

  /* The node accepts an axis that is out of range only with a single scale. */
  if (p->axis < -rank || p->axis >= rank || ol_dims_product(type, 0, type->rank) == 1) {
    c.spread = ol_reshape(b, c.given, NULL, 0);
    return c;
  }
  c.axis = (int)(p->axis < 0 ? p->axis + rank : p->axis);
  if (p->block_size && type->rank == rank) {
    ol_value *size = ol_int_vector(b, &p->block_size, 1);
    c.blocks = ol_div(b, ol_axis_positions(b, node->in[X], c.axis), size);
    c.spread =
        ol_emit(b, &ol_op_gather, OL_IN(c.given, c.blocks), OL_ATTRS(OL_INT("axis", c.axis)));
    return c;
  }
  int64_t dims[OL_MAX_RANK];
  for (int i = 0; i < rank; i++) dims[i] = i == c.axis ? -1 : 1;
  c.spread = ol_reshape(b, c.given, dims, rank);
  return c;
}

/* Sums a term for each element of the tensor into one for each scale. */
static ol_value *collect(ol_builder *b, const cover *c, ol_value *terms) {
  ol_value *sums = ol_sum_like(b, terms, c->spread);
  if (!c->blocks) return ol_reshape_like(b, sums, c->given);
  return ol_emit(b, &ol_op_gather_grad, OL_IN(c->given, c->blocks, sums),
                 OL_ATTRS(OL_INT("scheme", OL_BY_SLICE), OL_INT("axis", c->axis)));
}

void ol_quantize_grad(ol_builder *b, ol_grad *g) {
  cover scale = cover_of(b, g->node, SCALE), zero = cover_of(b, g->node, ZERO);
  if (b->status) return;
  ol_value *steps = ol_div(b, ol_cast(b, g->in[X], ORLOP_FLOAT32), scale.spread);
  orlop_dtype dtype = g->node->out[0]->type.dtype;
  ol_value *d_steps = ol_unless_saturated(b, g->d_out[0], steps, zero.spread, dtype);
  g->d_in[X] = ol_div(b, d_steps, scale.spread);
  if (!g->wanted[SCALE]) return;
  g->d_in[SCALE] = ol_times(b, collect(b, &scale, ol_mul(b, g->d_in[X], steps)), -1);
}

void ol_dequantize_grad(ol_builder *b, ol_grad *g) {
  cover scale = cover_of(b, g->node, SCALE), zero = cover_of(b, g->node, ZERO);
  if (b->status) return;
  g->d_in[X] = ol_mul(b, g->d_out[0], scale.spread);
  if (!g->wanted[SCALE]) return;
  ol_value *steps = ol_cast(b, ol_each_run(b, g->in[X]), ORLOP_FLOAT32);
  if (zero.spread) steps = ol_sub(b, steps, zero.spread);
  g->d_in[SCALE] = collect(b, &scale, ol_mul(b, g->d_out[0], steps));
}

/* The scale is a measurement of the range, and counts as a constant. Nothing lies outside it. */
void ol_dynamic_quantize_grad(ol_builder *b, ol_grad *g) {
  g->d_in[X] = ol_div(b, g->d_out[0], ol_demand_output(b, g->node, SCALE));
}
