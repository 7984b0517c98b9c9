/* Det, by Gaussian elimination with partial pivoting, in float64. */
#include <math.h>

#include "kernels/convert.h"
#include "ops/common.h"

static ol_status det_infer(ol_infer *c) {
  const ol_type *x = c->in[0];
  if (x->rank < 2 || ol_dims_differ(x->dims[x->rank - 1], x->dims[x->rank - 2])) {
    return OL_BAD_INPUT("the input is %s, but must hold square matrices", ol_describe(x).text);
  }
  c->out[0] = *x;
  c->out[0].rank -= 2;
  return NULL;
}

typedef struct {
  orlop_dtype dtype;
  size_t count, side;
} det_args;

static ol_status det_bind(ol_bind *c) {
  const ol_type *x = c->in[0];
  size_t side = (size_t)x->dims[x->rank - 1];
  *(det_args *)c->args = (det_args){x->dtype, ol_type_count(c->out), side};
  c->scratch_size = (c->out->rank ? c->threads : 1) * side * side * sizeof(double);
  return NULL;
}

static double *find_pivot_row(double *matrix, size_t side, size_t column) {
  double *best = matrix + column * side;
  for (size_t i = column + 1; i < side; i++) {
    double *row = matrix + i * side;
    if (fabs(row[column]) > fabs(best[column]) || isnan(row[column])) best = row;
  }
  return best;
}

/* The product's exponent is kept apart, so that only the result can overflow. */
static double determinant(double *matrix, size_t side) {
  double fraction = 1, exponent = 0;
  for (size_t k = 0; k < side; k++) {
    double *top = matrix + k * side, *pivot = find_pivot_row(matrix, side, k);
    if (pivot != top) fraction = -fraction;
    for (size_t j = k; j < side; j++) {
      double held = top[j];
      top[j] = pivot[j];
      pivot[j] = held;
    }
    if (top[k] == 0) return 0;
    int scale;
    fraction = frexp(fraction * top[k], &scale);
    exponent += scale;
    for (size_t i = k + 1; i < side; i++) {
      double *row = matrix + i * side, factor = row[k] / top[k];
      for (size_t j = k + 1; j < side; j++) row[j] -= factor * top[j];
    }
  }
  return ldexp(fraction, (int)fmax(-1e6, fmin(exponent, 1e6)));
}

static void find_determinants(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const det_args *a = r->args;
  const size_t area = a->side * a->side, size = ol_dtype_size(a->dtype);
  for (size_t i = begin; i < end; i++) {
    double result = 1;
    if (area) {
      double *matrix = (double *)r->scratch + thread * area;
      ol_convert(area, a->dtype, (const char *)r->in[0] + i * area * size, ORLOP_FLOAT64, matrix);
      result = determinant(matrix, a->side);
    }
    ol_convert(1, ORLOP_FLOAT64, &result, a->dtype, (char *)r->out[0] + i * size);
  }
}

static ol_status det_run(const ol_run *r) {
  const det_args *a = r->args;
  ol_pool *pool = a->count > 1 ? r->pool : NULL;
  ol_parallel_ranges(pool, a->count, ol_grain(16 * a->side * a->side), find_determinants, r);
  return NULL;
}

const ol_op ol_op_det = {
    .name = "Det",
    .since = 11,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .flags = OL_PARTIAL_SHAPES,
    .infer = det_infer,
    .args_size = sizeof(det_args),
    .bind = det_bind,
    .run = det_run,
};
