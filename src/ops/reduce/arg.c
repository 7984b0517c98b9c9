/* ArgMax and ArgMin. As in NumPy, NaN is beyond every number for both. */
#include <math.h>

#include "kernels/convert.h"
#include "ops/common.h"
#include "ops/reduce/reduce.h"

typedef struct {
  int64_t axis;
  bool keep_dims, takes_last;
} arg_params;

static void arg_parse(ol_attr_reader *reader, void *params) {
  arg_params *p = params;
  p->axis = ol_attr_int(reader, "axis", 0);
  p->keep_dims = ol_attr_bool(reader, "keepdims", true);
  p->takes_last = ol_attr_bool(reader, "select_last_index", false);
}

static void arg_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *x = node->in[0];
  orlop_dtype wide = ol_wide_dtype(x->type.dtype);
  if (x->type.dtype == ORLOP_FLOAT32 || x->type.dtype == wide) return;
  out[0] = ol_emit_copy(b, node, OL_IN(ol_cast(b, x, wide)), OL_NO_ATTRS);
}

static ol_status arg_types(ol_infer *c) {
  c->out[0].dtype = ORLOP_INT64;
  return NULL;
}

static ol_status arg_infer(ol_infer *c) {
  const arg_params *p = c->params;
  int axis;
  OL_TRY(ol_resolve_axis(p->axis, c->in[0]->rank, &axis));
  ol_reduce_shape(c->in[0], (ol_reduction){1u << axis, p->keep_dims}, c->out);
  return NULL;
}

/* The place of the first extreme among `length` elements that lie `step` apart. */
typedef ptrdiff_t search_fn(const void *first, ptrdiff_t length, ptrdiff_t step, bool largest);

#define SEARCH(name, type, is_nan)                                                           \
  static ptrdiff_t name(const void *first, ptrdiff_t length, ptrdiff_t step, bool largest) { \
    type best = *(const type *)first;                                                        \
    ptrdiff_t place = 0;                                                                     \
    for (ptrdiff_t i = 0; i < length; i++) {                                                 \
      type x = ((const type *)first)[i * step];                                              \
      if (is_nan) return i;                                                                  \
      if (largest ? x <= best : x >= best) continue;                                         \
      best = x;                                                                              \
      place = i;                                                                             \
    }                                                                                        \
    return place;                                                                            \
  }

SEARCH(search_f32, float, isnan(x))
SEARCH(search_f64, double, isnan(x))
SEARCH(search_i64, int64_t, false)
SEARCH(search_u64, uint64_t, false)

typedef struct {
  search_fn *search;
  size_t element_size, results, length, inner;
  bool largest, backwards;
} arg_args;

static ol_status bind_search(ol_bind *c, bool largest) {
  static search_fn *const searches[OL_DTYPE_COUNT] = {[ORLOP_FLOAT32] = search_f32,
                                                      [ORLOP_FLOAT64] = search_f64,
                                                      [ORLOP_INT64] = search_i64,
                                                      [ORLOP_UINT64] = search_u64};
  const arg_params *p = c->params;
  const ol_type *x = c->in[0];
  int axis;
  OL_TRY(ol_resolve_axis(p->axis, x->rank, &axis));
  if (x->dims[axis] == 0) return OL_BAD_INPUT("axis %d of %s is empty", axis, ol_describe(x).text);
  *(arg_args *)c->args = (arg_args){.search = searches[x->dtype],
                                    .element_size = ol_dtype_size(x->dtype),
                                    .results = ol_type_count(c->out),
                                    .length = (size_t)x->dims[axis],
                                    .inner = ol_type_span(x, axis + 1, x->rank),
                                    .largest = largest,
                                    .backwards = p->takes_last};
  return NULL;
}

static void search_range(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const arg_args *a = r->args;
  const ptrdiff_t length = (ptrdiff_t)a->length;
  const ptrdiff_t step = a->backwards ? -(ptrdiff_t)a->inner : (ptrdiff_t)a->inner;
  const size_t start = a->backwards ? a->length - 1 : 0;
  int64_t *places = r->out[0];
  for (size_t i = begin; i < end; i++) {
    size_t offset = (i / a->inner * a->length + start) * a->inner + i % a->inner;
    const char *first = (const char *)r->in[0] + offset * a->element_size;
    ptrdiff_t place = a->search(first, length, step, a->largest);
    places[i] = a->backwards ? length - 1 - place : place;
  }
}

static ol_status arg_run(const ol_run *r) {
  const arg_args *a = r->args;
  ol_parallel_ranges(r->pool, a->results, ol_grain(a->length * 4), search_range, r);
  return NULL;
}

static ol_status arg_max_bind(ol_bind *c) {
  return bind_search(c, true);
}

const ol_op ol_op_arg_max = {
    .name = "ArgMax",
    .since = 1,
    .inputs = OL_INPUTS({"data", OL_NUMBER_TYPES, OL_NO_GRADIENT}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(arg_params),
    .parse = arg_parse,
    .expand = arg_expand,
    .types = arg_types,
    .infer = arg_infer,
    .args_size = sizeof(arg_args),
    .bind = arg_max_bind,
    .run = arg_run,
};

static ol_status arg_min_bind(ol_bind *c) {
  return bind_search(c, false);
}

const ol_op ol_op_arg_min = {
    .name = "ArgMin",
    .since = 1,
    .inputs = OL_INPUTS({"data", OL_NUMBER_TYPES, OL_NO_GRADIENT}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(arg_params),
    .parse = arg_parse,
    .expand = arg_expand,
    .types = arg_types,
    .infer = arg_infer,
    .args_size = sizeof(arg_args),
    .bind = arg_min_bind,
    .run = arg_run,
};
