#include "ops/reduce/passes.h"

#include <math.h>
#include <string.h>

#include "kernels/convert.h"
#include "ops/common.h"
#include "ops/offer.h"

#define RUN_CHUNK ((size_t)4096) /* elements, where the last axis is reduced */
#define ROW_CHUNK ((size_t)256)
#define BAND_WIDTH ((size_t)256)

/* Defines an ol_reduce_fn from an expression in the total so far, `a`, and an element, `b`. */
#define REDUCE_LOOP(name, type, expression)                                            \
  static void name(size_t rows, size_t width, size_t stride, const void *x, void *y) { \
    memcpy(y, x, width * sizeof(type));                                                \
    for (size_t i = 1; i < rows; i++) {                                                \
      for (size_t j = 0; j < width; j++) {                                             \
        type a = ((type *)y)[j], b = ((const type *)x)[i * stride + j];                \
        ((type *)y)[j] = (expression);                                                 \
      }                                                                                \
    }                                                                                  \
  }

REDUCE_LOOP(sum_f64, double, a + b)
REDUCE_LOOP(sum_u64, uint64_t, a + b)
REDUCE_LOOP(product_f64, double, (a * b))
REDUCE_LOOP(product_u64, uint64_t, (a * b))
REDUCE_LOOP(max_f64, double, a > b || isnan(a) ? a : b)
REDUCE_LOOP(max_i64, int64_t, OL_MAX(a, b))
REDUCE_LOOP(max_u64, uint64_t, OL_MAX(a, b))
REDUCE_LOOP(min_f64, double, a < b || isnan(a) ? a : b)
REDUCE_LOOP(min_i64, int64_t, OL_MIN(a, b))
REDUCE_LOOP(min_u64, uint64_t, OL_MIN(a, b))

static const struct {
  ol_reduce_fn *f64, *i64, *u64;
  double of_nothing; /* saturates to an integer's limits */
} reducers[] = {
    [OL_REDUCE_SUM] = {sum_f64, sum_u64, sum_u64, 0},
    [OL_REDUCE_MEAN] = {sum_f64, sum_u64, sum_u64, NAN},
    [OL_REDUCE_MAX] = {max_f64, max_i64, max_u64, -INFINITY},
    [OL_REDUCE_MIN] = {min_f64, min_i64, min_u64, INFINITY},
    [OL_REDUCE_PRODUCT] = {product_f64, product_u64, product_u64, 1},
};

/* Types without a kernel of their own are widened first. */
static void choose_kernel(ol_reduce_args *a, const ol_reduce_kernels *floats) {
  bool vectors = a->dtype == ORLOP_FLOAT32 && a->reducer != OL_REDUCE_PRODUCT;
  a->work_dtype = vectors ? ORLOP_FLOAT32 : ol_wide_dtype(a->dtype);
  switch (a->work_dtype) {
    case ORLOP_FLOAT32:
      a->kernel = floats->sum;
      if (a->reducer == OL_REDUCE_MAX) a->kernel = floats->max;
      if (a->reducer == OL_REDUCE_MIN) a->kernel = floats->min;
      break;
    case ORLOP_FLOAT64:
      a->kernel = reducers[a->reducer].f64;
      break;
    case ORLOP_INT64:
      a->kernel = reducers[a->reducer].i64;
      break;
    default:
      a->kernel = reducers[a->reducer].u64;
  }
}

static size_t reserve_scratch(ol_bind *c, size_t count) {
  const ol_reduce_args *a = c->args;
  size_t offset = c->scratch_size;
  c->scratch_size += ol_round_up(count * ol_dtype_size(a->work_dtype), OL_ALIGNMENT);
  return offset;
}

static void add_passes(ol_bind *c, size_t outer, size_t length, size_t inner) {
  ol_reduce_args *a = c->args;
  while (length > 1) {
    ol_reduce_pass *pass = &a->passes[a->pass_count++];
    *pass = (ol_reduce_pass){.outer = outer, .length = length, .inner = inner};
    pass->chunk = OL_MIN(length, inner == 1 ? RUN_CHUNK : ROW_CHUNK);
    pass->chunks = ol_ceil_div(length, pass->chunk);
    pass->bands = ol_ceil_div(inner, BAND_WIDTH);
    size_t results = outer * pass->chunks * inner;
    bool writes_output = results == a->out_count && a->work_dtype == a->dtype;
    if (!writes_output) pass->result_offset = reserve_scratch(c, results);
    length = pass->chunks;
  }
}

static void offer_reduction(ol_bind *c, ol_reduce_kind reducer, uint32_t axes) {
  const ol_type *x = c->in[0];
  ol_reduce_command reduce = {reducer, x->rank, .axes = axes};
  for (int i = 0; i < x->rank; i++) reduce.dims[i] = (size_t)x->dims[i];
  OL_OFFER(c, OL_DO_REDUCE, {OL_WRITES(0), OL_READS(0)}, .reduce = reduce);
}

ol_status ol_bind_reduction(ol_bind *c, ol_reduce_kind reducer, uint32_t axes) {
  const ol_type *x = c->in[0];
  ol_reduce_args *a = c->args;
  *a = (ol_reduce_args){.reducer = reducer,
                        .dtype = x->dtype,
                        .in_count = ol_type_count(x),
                        .out_count = ol_type_count(c->out)};
  if (a->in_count == a->out_count) return ol_bind_alias(c);
  if (a->in_count == 0) return NULL;
  if (c->offer) offer_reduction(c, reducer, axes);
  choose_kernel(a, c->kernels->reduce);
  if (a->work_dtype != a->dtype) reserve_scratch(c, a->in_count);

  /* From the last axis to the first, a run of reduced axes at a time. */
  size_t length = 1, inner = 1;
  for (int i = x->rank - 1; i >= 0; i--) {
    size_t size = (size_t)x->dims[i];
    if (axes >> i & 1) {
      length *= size;
    } else if (size > 1) {
      add_passes(c, ol_type_span(x, 0, i + 1), length, inner);
      length = 1;
      inner *= size;
    }
  }
  add_passes(c, 1, length, inner);
  return NULL;
}

typedef struct {
  const ol_reduce_pass *pass;
  ol_reduce_fn *kernel;
  size_t element_size;
  const char *x;
  char *y;
} job;

/* A tile is one band of columns, in one chunk of the rows of one matrix. */
static void reduce_tiles(const void *context, size_t begin, size_t end, size_t thread) {
  const job *j = context;
  const ol_reduce_pass *p = j->pass;
  size_t band = begin % p->bands;
  size_t chunk = begin / p->bands % p->chunks;
  size_t matrix = begin / p->bands / p->chunks;
  for (size_t tile = begin; tile < end; tile++) {
    size_t row = chunk * p->chunk, column = band * BAND_WIDTH;
    size_t from = (matrix * p->length + row) * p->inner + column;
    size_t to = (matrix * p->chunks + chunk) * p->inner + column;
    j->kernel(OL_MIN(p->chunk, p->length - row), OL_MIN(BAND_WIDTH, p->inner - column), p->inner,
              j->x + from * j->element_size, j->y + to * j->element_size);
    if (++band < p->bands) continue;
    band = 0;
    if (++chunk < p->chunks) continue;
    chunk = 0;
    matrix++;
  }
}

static void divide(orlop_dtype dtype, size_t n, void *sums, size_t divisor) {
  switch (dtype) {
    case ORLOP_FLOAT32:
      for (size_t i = 0; i < n; i++) ((float *)sums)[i] /= (float)divisor;
      break;
    case ORLOP_FLOAT64:
      for (size_t i = 0; i < n; i++) ((double *)sums)[i] /= (double)divisor;
      break;
    case ORLOP_INT64:
      for (size_t i = 0; i < n; i++) ((int64_t *)sums)[i] /= (int64_t)divisor;
      break;
    default:
      for (size_t i = 0; i < n; i++) ((uint64_t *)sums)[i] /= divisor;
  }
}

static void reduce_nothing(const ol_reduce_args *a, char *y) {
  double value = reducers[a->reducer].of_nothing;
  if (a->dtype == ORLOP_BOOL) value = value > 0;
  size_t size = ol_dtype_size(a->dtype);
  ol_convert(1, ORLOP_FLOAT64, &value, a->dtype, y);
  for (size_t i = 1; i < a->out_count; i++) memcpy(y + i * size, y, size);
}

ol_status ol_run_reduction(const ol_run *r) {
  const ol_reduce_args *a = r->args;
  if (a->in_count == 0) {
    reduce_nothing(a, r->out[0]);
    return NULL;
  }
  job j = {.kernel = a->kernel,
           .element_size = ol_dtype_size(a->work_dtype),
           .x = r->in[0],
           .y = r->out[0]};
  bool widened = a->work_dtype != a->dtype;
  if (widened) {
    ol_convert(a->in_count, a->dtype, r->in[0], a->work_dtype, r->scratch);
    j.x = r->scratch;
  }
  for (size_t i = 0; i < a->pass_count; i++) {
    const ol_reduce_pass *p = &a->passes[i];
    bool writes_output = i == a->pass_count - 1 && !widened;
    j.pass = p;
    j.y = writes_output ? r->out[0] : (char *)r->scratch + p->result_offset;
    size_t grain = ol_grain(p->chunk * OL_MIN(p->inner, BAND_WIDTH));
    ol_parallel_ranges(r->pool, p->outer * p->chunks * p->bands, grain, reduce_tiles, &j);
    j.x = j.y;
  }
  if (a->reducer == OL_REDUCE_MEAN) {
    divide(a->work_dtype, a->out_count, j.y, a->in_count / a->out_count);
  }
  if (widened) ol_convert(a->out_count, a->work_dtype, j.y, a->dtype, r->out[0]);
  return NULL;
}
