/* Det, by Gaussian elimination with partial pivoting, and the cofactors that are its gradient.
 * Both are computed in float64. */
#include <math.h>
#include <string.h>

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

/* A product whose exponent is kept apart, so that only the result can overflow. */
typedef struct {
  double fraction, exponent;
} product;

static void multiply(product *p, double factor) {
  int scale;
  p->fraction = frexp(p->fraction * factor, &scale);
  p->exponent += scale;
}

static double value_of(product p) {
  return ldexp(p.fraction, (int)fmax(-1e6, fmin(p.exponent, 1e6)));
}

static void swap(double *x, double *y, size_t count, size_t stride) {
  for (size_t i = 0; i < count * stride; i += stride) {
    double held = x[i];
    x[i] = y[i];
    y[i] = held;
  }
}

static void subtract_multiple(double *row, const double *other, double factor, size_t count) {
  for (size_t i = 0; i < count; i++) row[i] -= factor * other[i];
}

static double determinant(double *matrix, size_t side) {
  product pivots = {1, 0};
  for (size_t k = 0; k < side; k++) {
    double *top = matrix + k * side, *pivot = find_pivot_row(matrix, side, k);
    swap(top + k, pivot + k, side - k, 1);
    if (top[k] == 0) return 0;
    multiply(&pivots, pivot == top ? top[k] : -top[k]);
    for (size_t i = k + 1; i < side; i++) {
      double *row = matrix + i * side;
      subtract_multiple(row + k + 1, top + k + 1, row[k] / top[k], side - k - 1);
    }
  }
  return value_of(pivots);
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

static void det_grad(ol_builder *b, ol_grad *g) {
  ol_value *last_two = ol_int_vector(b, (int64_t[]){-2, -1}, 2);
  ol_value *dy = ol_binary(b, &ol_op_unsqueeze, g->d_out[0], last_two);
  g->d_in[0] = ol_mul(b, ol_unary(b, &ol_op_cofactors, g->in[0]), dy);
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
    .grad = det_grad,
};

/* Row operations E and swaps of columns Q make E A Q upper triangular. */
typedef struct {
  size_t side;
  double *upper, *operations; /* E A Q, and E */
  size_t *columns;            /* of A, in the order of Q */
  product pivots;             /* all but the last, with the sign of the swaps */
} elimination;

/* Brings the largest element that is left to place `k` of the diagonal. */
static void choose_pivot(elimination *e, size_t k) {
  const size_t side = e->side;
  size_t best = k * side + k;
  for (size_t i = k; i < side; i++) {
    for (size_t at = i * side + k; at < (i + 1) * side; at++) {
      if (fabs(e->upper[at]) > fabs(e->upper[best]) || isnan(e->upper[at])) best = at;
    }
  }
  size_t row = best / side, column = best % side, held = e->columns[k];
  swap(e->upper + k * side, e->upper + row * side, side, 1);
  swap(e->operations + k * side, e->operations + row * side, side, 1);
  swap(e->upper + k, e->upper + column, side, side);
  e->columns[k] = e->columns[column];
  e->columns[column] = held;
  if ((row != k) != (column != k)) multiply(&e->pivots, -1);
}

/* False if the rank is two or more short of full. */
static bool eliminate(elimination *e) {
  const size_t side = e->side;
  memset(e->operations, 0, side * side * sizeof(double));
  for (size_t i = 0; i < side; i++) {
    e->operations[i * side + i] = 1;
    e->columns[i] = i;
  }
  e->pivots = (product){1, 0};
  for (size_t k = 0; k + 1 < side; k++) {
    choose_pivot(e, k);
    const double *top = e->upper + k * side;
    if (top[k] == 0) return false;
    multiply(&e->pivots, top[k]);
    for (size_t i = k + 1; i < side; i++) {
      double *row = e->upper + i * side, factor = row[k] / top[k];
      subtract_multiple(row + k, top + k, factor, side - k);
      subtract_multiple(e->operations + i * side, e->operations + k * side, factor, side);
    }
  }
  return true;
}

/* Replaces the matrix in `upper` by its cofactors, the transposed inverse times the determinant.
 * The last pivot cancels in that product, so a singular matrix needs no other way. */
static void take_cofactors(elimination *e) {
  const size_t side = e->side;
  if (!eliminate(e)) {
    memset(e->upper, 0, side * side * sizeof(double));
    return;
  }
  const double last_pivot = e->upper[side * side - 1], scale = value_of(e->pivots);
  for (size_t k = side - 1; k-- > 0;) {
    const double *top = e->upper + k * side;
    double *row = e->operations + k * side;
    for (size_t i = 0; i < side; i++) row[i] *= last_pivot;
    for (size_t j = k + 1; j < side; j++)
      subtract_multiple(row, e->operations + j * side, top[j], side);
    for (size_t i = 0; i < side; i++) row[i] /= top[k];
  }
  for (size_t k = 0; k < side; k++) {
    for (size_t i = 0; i < side; i++)
      e->upper[i * side + e->columns[k]] = scale * e->operations[k * side + i];
  }
}

/* In doubles, of which each has room for one of the columns' numbers too. */
static size_t elimination_size(size_t side) {
  return (2 * side + 1) * side;
}

static ol_status cofactors_bind(ol_bind *c) {
  const ol_type *x = c->in[0];
  size_t side = (size_t)x->dims[x->rank - 1], count = ol_type_span(x, 0, x->rank - 2);
  *(det_args *)c->args = (det_args){x->dtype, count, side};
  c->scratch_size = (count > 1 ? c->threads : 1) * elimination_size(side) * sizeof(double);
  return NULL;
}

static void find_cofactors(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const det_args *a = r->args;
  const size_t area = a->side * a->side, size = area * ol_dtype_size(a->dtype);
  double *own = (double *)r->scratch + thread * elimination_size(a->side);
  elimination e = {a->side, own, own + area, (void *)(own + 2 * area)};
  for (size_t i = begin; i < end; i++) {
    ol_convert(area, a->dtype, (const char *)r->in[0] + i * size, ORLOP_FLOAT64, e.upper);
    take_cofactors(&e);
    ol_convert(area, ORLOP_FLOAT64, e.upper, a->dtype, (char *)r->out[0] + i * size);
  }
}

static ol_status cofactors_run(const ol_run *r) {
  const det_args *a = r->args;
  ol_pool *pool = a->count > 1 ? r->pool : NULL;
  ol_parallel_ranges(pool, a->count, ol_grain(64 * a->side * a->side), find_cofactors, r);
  return NULL;
}

/* Its input is one that Det has accepted. */
const ol_op ol_op_cofactors = {
    .name = "Cofactors",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .flags = OL_PARTIAL_SHAPES,
    .infer = ol_infer_same_shape,
    .args_size = sizeof(det_args),
    .bind = cofactors_bind,
    .run = cofactors_run,
};
