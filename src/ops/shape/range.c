/* Range: evenly spaced numbers. */
#include <math.h>

#include "ops/dimensions.h"
#include "ops/shape/operands.h"

#define RANGE_TYPES (OL_FLOAT_TYPES | OL_HALF_TYPES | OL_INDEX_TYPES | OL_BIT(ORLOP_INT16))
#define RANGE_FLAGS (OL_SHAPES | OL_NOT_WEIGHT)

enum { START, LIMIT, DELTA };

static void range_parse(ol_attr_reader *reader, void *params) {
  bool stashes_double = ol_attr_int(reader, "stash_type", ORLOP_FLOAT32) == ORLOP_FLOAT64;
  *(orlop_dtype *)params = stashes_double ? ORLOP_FLOAT64 : ORLOP_FLOAT32;
}

/* Half floats are computed in a wider type. */
static void range_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  orlop_dtype dtype = node->in[START]->type.dtype;
  if (!ol_dtype_in(dtype, OL_HALF_TYPES)) return;
  ol_value *wide[3];
  for (size_t i = 0; i < OL_COUNT(wide); i++) {
    wide[i] = ol_cast(b, node->in[i], *(const orlop_dtype *)node->params);
  }
  ol_value *range = ol_emit(b, &ol_op_range, (ol_values){wide, OL_COUNT(wide)}, OL_NO_ATTRS);
  out[0] = ol_cast(b, range, dtype);
}

static ol_status range_types(ol_infer *c) {
  ol_type_set_rank(&c->out[0], 1);
  return NULL;
}

/* Lengths are doubles, which are exact for any that a tensor can have. */
static double integer_length(orlop_dtype dtype, const void *const *values) {
  int64_t start = ol_read_int(dtype, values[START], 0);
  int64_t limit = ol_read_int(dtype, values[LIMIT], 0);
  int64_t delta = ol_read_int(dtype, values[DELTA], 0);
  if (delta > 0 ? start >= limit : start <= limit) return 0;
  uint64_t distance = (uint64_t)OL_MAX(start, limit) - (uint64_t)OL_MIN(start, limit);
  uint64_t step = delta > 0 ? (uint64_t)delta : -(uint64_t)delta;
  uint64_t length = (distance - 1) / step + 1;
  return (double)length;
}

static double float_length(orlop_dtype dtype, const void *const *values) {
  double distance =
      ol_read_number(dtype, values[LIMIT], 0) - ol_read_number(dtype, values[START], 0);
  if (dtype == ORLOP_FLOAT32) distance = (float)distance;
  return ceil(distance / ol_read_number(dtype, values[DELTA], 0));
}

static ol_status range_infer(ol_infer *c) {
  bool known = true;
  for (size_t i = START; i <= DELTA; i++) {
    OL_TRY(ol_check_single(ol_op_range.inputs.items[i].name, c->in[i]));
    known = known && c->values[i];
  }
  if (!known) return NULL;
  orlop_dtype dtype = c->out[0].dtype;
  if (ol_read_number(dtype, c->values[DELTA], 0) == 0) return OL_BAD_INPUT("'delta' is 0");
  double length = ol_dtype_in(dtype, OL_FLOAT_TYPES) ? float_length(dtype, c->values)
                                                     : integer_length(dtype, c->values);
  if (isnan(length)) return OL_BAD_INPUT("the range's length is not a number");
  if (length > (double)OL_MAX_ELEMENTS)
    return OL_BAD_INPUT("a range of %g elements is too large", length);
  c->out[0].dims[0] = length > 0 ? (int64_t)length : 0;
  return NULL;
}

typedef struct {
  orlop_dtype dtype;
  size_t length;
} range_args;

static ol_status range_bind(ol_bind *c) {
  *(range_args *)c->args = (range_args){c->out[0].dtype, ol_type_count(&c->out[0])};
  return NULL;
}

static void write_floats(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  orlop_dtype dtype = ((const range_args *)r->args)->dtype;
  double start = ol_read_number(dtype, r->in[START], 0);
  double delta = ol_read_number(dtype, r->in[DELTA], 0);
  for (size_t i = begin; i < end; i++) {
    double number = start + (double)i * delta;
    if (dtype == ORLOP_FLOAT32) {
      ((float *)r->out[0])[i] = (float)number;
    } else {
      ((double *)r->out[0])[i] = number;
    }
  }
}

static void write_integers(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  orlop_dtype dtype = ((const range_args *)r->args)->dtype;
  /* Unsigned, since i * delta may overflow on the way to a number that fits. */
  uint64_t start = (uint64_t)ol_read_int(dtype, r->in[START], 0);
  uint64_t delta = (uint64_t)ol_read_int(dtype, r->in[DELTA], 0);
  for (size_t i = begin; i < end; i++) {
    uint64_t number = start + i * delta;
    if (dtype == ORLOP_INT64) {
      ((uint64_t *)r->out[0])[i] = number;
    } else if (dtype == ORLOP_INT32) {
      ((uint32_t *)r->out[0])[i] = (uint32_t)number;
    } else {
      ((uint16_t *)r->out[0])[i] = (uint16_t)number;
    }
  }
}

static ol_status range_run(const ol_run *r) {
  const range_args *a = r->args;
  ol_range_fn *write = ol_dtype_in(a->dtype, OL_FLOAT_TYPES) ? write_floats : write_integers;
  ol_parallel_ranges(r->pool, a->length, OL_TASK_ELEMENTS, write, r);
  return NULL;
}

static void range_grad(ol_builder *b, ol_grad *g) {
  ol_value *dy = g->d_out[0];
  ol_value *places = ol_cast(b, ol_axis_positions(b, dy, 0), dy->type.dtype);
  g->d_in[START] = ol_sum_like(b, dy, g->in[START]);
  g->d_in[DELTA] = ol_sum_like(b, ol_mul(b, dy, places), g->in[DELTA]);
}

const ol_op ol_op_range = {
    .name = "Range",
    .since = 11,
    .inputs = OL_INPUTS({"start", RANGE_TYPES, RANGE_FLAGS},
                        {"limit", OL_LIKE(START), RANGE_FLAGS | OL_NO_GRADIENT},
                        {"delta", OL_LIKE(START), RANGE_FLAGS}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(orlop_dtype),
    .parse = range_parse,
    .expand = range_expand,
    .types = range_types,
    .infer = range_infer,
    .args_size = sizeof(range_args),
    .bind = range_bind,
    .run = range_run,
    .grad = range_grad,
};
