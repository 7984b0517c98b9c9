/* CumSum, CumProd and LogCumSumExp: running totals along an axis. The gradients of the last two
 * are running totals too, which DiscountedSum computes. */
#include <math.h>
#include <string.h>

#include "kernels/convert.h"
#include "ops/index/combine.h"
#include "ops/shape/operands.h"
#include "ops/shape/strided.h"

typedef struct {
  bool exclusive, reverse;
  int64_t axis; /* of LogCumSumExp; the others have an input for it */
} cumsum_params;

static void cumsum_parse(ol_attr_reader *reader, void *params) {
  cumsum_params *p = params;
  p->exclusive = ol_attr_bool(reader, "exclusive", false);
  p->reverse = ol_attr_bool(reader, "reverse", false);
}

/* Half floats are summed in float32. */
static void cumsum_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  orlop_dtype dtype = node->in[0]->type.dtype;
  if (!ol_dtype_in(dtype, OL_HALF_TYPES)) return;
  ol_value *wide = ol_cast(b, node->in[0], ORLOP_FLOAT32);
  out[0] = ol_cast(b, ol_emit_copy(b, node, OL_IN(wide, node->in[1]), OL_NO_ATTRS), dtype);
}

static ol_status read_axis(ol_operands operands, int *axis) {
  int64_t given = ol_read_int(operands.types[1]->dtype, operands.values[1], 0);
  return ol_resolve_axis(given, operands.types[0]->rank, axis);
}

static ol_status cumsum_infer(ol_infer *c) {
  OL_TRY(ol_check_single("axis", c->in[1]));
  int axis;
  return c->values[1] ? read_axis(OL_OPERANDS(c, 0), &axis) : NULL;
}

/* The input is [outer, length, inner], and a row is `inner` elements. */
typedef struct {
  cumsum_params params;
  size_t outer, length, inner, row_size;
  ol_combine_fn *combine;
  ol_combination how;
  uint64_t identity; /* an element: the total of nothing */
} cumsum_args;

static void bind_along(ol_bind *c, int axis) {
  const ol_type *x = c->in[0];
  size_t inner = ol_type_span(x, axis + 1, x->rank);
  *(cumsum_args *)c->args = (cumsum_args){.params = *(const cumsum_params *)c->params,
                                          .outer = ol_type_span(x, 0, axis),
                                          .length = (size_t)x->dims[axis],
                                          .inner = inner,
                                          .row_size = inner * ol_dtype_size(x->dtype),
                                          .combine = ol_combiner(x->dtype),
                                          .how = OL_COMBINE_ADD};
}

static ol_status cumsum_bind(ol_bind *c) {
  int axis;
  OL_TRY(read_axis(OL_OPERANDS(c, 0), &axis));
  bind_along(c, axis);
  return NULL;
}

/* These two are in bytes. */
static size_t first_row(const cumsum_args *a, size_t outer) {
  return (outer * a->length + (a->params.reverse ? a->length - 1 : 0)) * a->row_size;
}

static ptrdiff_t row_step(const cumsum_args *a) {
  return a->params.reverse ? -(ptrdiff_t)a->row_size : (ptrdiff_t)a->row_size;
}

static void start_total(const cumsum_args *a, const void *x, void *y) {
  if (a->params.exclusive) {
    ol_fill(y, &a->identity, a->row_size / a->inner, a->inner);
  } else {
    memcpy(y, x, a->row_size);
  }
}

static void sum_blocks(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const cumsum_args *a = r->args;
  ptrdiff_t step = row_step(a);
  for (size_t outer = begin; outer < end; outer++) {
    const char *x = (const char *)r->in[0] + first_row(a, outer);
    char *y = (char *)r->out[0] + first_row(a, outer);
    start_total(a, x, y);
    for (size_t i = 1; i < a->length; i++, x += step, y += step) {
      a->combine(a->how, a->inner, y, a->params.exclusive ? x : x + step, y + step);
    }
  }
}

static ol_status cumsum_run(const ol_run *r) {
  const cumsum_args *a = r->args;
  ol_parallel_ranges(r->pool, a->outer, ol_grain(a->length * a->inner), sum_blocks, r);
  return NULL;
}

static void cumsum_grad(ol_builder *b, ol_grad *g) {
  const cumsum_params *p = g->params;
  g->d_in[0] = ol_emit_copy(b, g->node, OL_IN(g->d_out[0], g->in[1]),
                            OL_ATTRS(OL_INT("reverse", !p->reverse)));
}

const ol_op ol_op_cumsum = {
    .name = "CumSum",
    .since = 11,
    .inputs =
        OL_INPUTS({"x", OL_NUMBER_TYPES | OL_HALF_TYPES}, {"axis", OL_INDEX_TYPES, OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(cumsum_params),
    .parse = cumsum_parse,
    .expand = cumsum_expand,
    .types = ol_infer_same_shape,
    .infer = cumsum_infer,
    .args_size = sizeof(cumsum_args),
    .bind = cumsum_bind,
    .run = cumsum_run,
    .grad = cumsum_grad,
};

/* The factors have the type and shape of the terms. */
static void discount_blocks(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const cumsum_args *a = r->args;
  ptrdiff_t step = row_step(a);
  for (size_t outer = begin; outer < end; outer++) {
    size_t start = first_row(a, outer);
    const char *x = (const char *)r->in[0] + start, *factors = (const char *)r->in[2] + start;
    char *y = (char *)r->out[0] + start;
    start_total(a, x, y);
    for (size_t i = 1; i < a->length; i++, x += step, factors += step, y += step) {
      a->combine(OL_COMBINE_MUL, a->inner, y, factors, y + step);
      a->combine(OL_COMBINE_ADD, a->inner, y + step, a->params.exclusive ? x : x + step, y + step);
    }
  }
}

static ol_status discounted_infer(ol_infer *c) {
  OL_TRY(ol_check_same_shape(c->in[0], c->in[2]));
  return cumsum_infer(c);
}

static ol_status discounted_run(const ol_run *r) {
  const cumsum_args *a = r->args;
  ol_parallel_ranges(r->pool, a->outer, ol_grain(2 * a->length * a->inner), discount_blocks, r);
  return NULL;
}

/* A CumSum whose total is multiplied by a place's factor as it leaves that place. */
const ol_op ol_op_discounted_sum = {
    .name = "DiscountedSum",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_FLOAT_TYPES}, {"axis", OL_INDEX_TYPES, OL_SHAPES},
                        {"factors", OL_LIKE(0)}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(cumsum_params),
    .parse = cumsum_parse,
    .types = ol_infer_same_shape,
    .infer = discounted_infer,
    .args_size = sizeof(cumsum_args),
    .bind = cumsum_bind,
    .run = discounted_run,
};

/* Sums the output's gradient against the direction of the node's own total. */
static ol_value *sum_back(ol_builder *b, const ol_grad *g, ol_value *axis, ol_value *factors) {
  const cumsum_params *p = g->params;
  return ol_emit(b, &ol_op_discounted_sum, OL_IN(g->d_out[0], axis, factors),
                 OL_ATTRS(OL_INT("reverse", !p->reverse), OL_INT("exclusive", p->exclusive)));
}

/* An element's slope is the product of those before it and of those after it. Nothing is divided,
 * so zeros and products that underflow need no care. */
static void cum_prod_grad(ol_builder *b, ol_grad *g) {
  const cumsum_params *p = g->params;
  ol_value *x = g->in[0], *axis = g->in[1], *before = g->out[0];
  if (!p->exclusive)
    before = ol_emit_copy(b, g->node, OL_IN(x, axis), OL_ATTRS(OL_INT("exclusive", 1)));
  g->d_in[0] = ol_mul(b, before, sum_back(b, g, axis, x));
}

static ol_status cum_prod_bind(ol_bind *c) {
  OL_TRY(cumsum_bind(c));
  cumsum_args *a = c->args;
  a->how = OL_COMBINE_MUL;
  ol_convert(1, ORLOP_INT64, &(int64_t){1}, c->out->dtype, &a->identity);
  return NULL;
}

const ol_op ol_op_cum_prod = {
    .name = "CumProd",
    .since = 26,
    .inputs = OL_INPUTS({"x", OL_NUMBER_TYPES}, {"axis", OL_INDEX_TYPES, OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(cumsum_params),
    .parse = cumsum_parse,
    .types = ol_infer_same_shape,
    .infer = cumsum_infer,
    .args_size = sizeof(cumsum_args),
    .bind = cum_prod_bind,
    .run = cumsum_run,
    .grad = cum_prod_grad,
};

static void log_sum_parse(ol_attr_reader *reader, void *params) {
  ((cumsum_params *)params)->axis = ol_attr_int(reader, "axis", 0);
}

/* In float32, small terms would stop counting in a long row. */
static void log_sum_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  if (node->in[0]->type.dtype != ORLOP_FLOAT32) return;
  ol_value *wide = ol_cast(b, node->in[0], ORLOP_FLOAT64);
  out[0] = ol_cast(b, ol_emit_copy(b, node, OL_IN(wide), OL_NO_ATTRS), ORLOP_FLOAT32);
}

static ol_status log_sum_infer(ol_infer *c) {
  int axis;
  return ol_resolve_axis(((const cumsum_params *)c->params)->axis, c->in[0]->rank, &axis);
}

static void add_logarithms(ol_combination how, size_t count, const void *left, const void *right,
                           void *out) {
  const double *a = left, *b = right;
  for (size_t i = 0; i < count; i++) {
    double gap = a[i] == b[i] ? 0 : fabs(a[i] - b[i]); /* equal infinities have none */
    ((double *)out)[i] = fmax(a[i], b[i]) + log1p(exp(-gap));
  }
}

static ol_status log_sum_bind(ol_bind *c) {
  int axis;
  OL_TRY(ol_resolve_axis(((const cumsum_params *)c->params)->axis, c->in[0]->rank, &axis));
  bind_along(c, axis);
  ((cumsum_args *)c->args)->combine = add_logarithms;
  return NULL;
}

/* Each total is made of its own element, by a share of exp(x - y), and of the total before it, by
 * the rest. Neither can overflow. */
static void log_sum_grad(ol_builder *b, ol_grad *g) {
  const cumsum_params *p = g->params;
  ol_value *x = g->in[0], *y = g->out[0];
  ol_value *is_all = ol_binary(b, &ol_op_equal, x, y); /* even of an infinite total */
  ol_value *gap = ol_where(b, is_all, ol_number_like(b, x, 0), ol_sub(b, x, y));
  ol_value *rest = ol_unary(b, &ol_op_neg, ol_unary(b, &ol_op_expm1, gap));
  ol_value *d_totals = sum_back(b, g, ol_int_vector(b, &p->axis, 1), rest);
  g->d_in[0] = ol_mul(b, ol_unary(b, &ol_op_exp, gap), d_totals);
}

const ol_op ol_op_log_cum_sum_exp = {
    .name = "LogCumSumExp",
    .since = 29,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(cumsum_params),
    .parse = log_sum_parse,
    .expand = log_sum_expand,
    .types = ol_infer_same_shape,
    .infer = log_sum_infer,
    .args_size = sizeof(cumsum_args),
    .bind = log_sum_bind,
    .run = cumsum_run,
    .grad = log_sum_grad,
};
