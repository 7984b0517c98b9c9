/* TopK. The results are always sorted, equal elements keep their order, and NaN is the largest.
 *
 * A row's candidates collect in a short list, which is sorted and cut to k whenever it fills. Only
 * what beats the last of those can enter afterwards, and in a long row that soon becomes rare. */
#include <inttypes.h>
#include <string.h>

#include "ops/index/addressing.h"
#include "ops/index/order.h"
#include "ops/shape/operands.h"

enum { BLOCK = 32 };

typedef struct {
  int64_t axis;
  bool largest;
} top_k_params;

static void top_k_parse(ol_attr_reader *reader, void *params) {
  top_k_params *p = params;
  p->axis = ol_attr_int(reader, "axis", -1);
  p->largest = ol_attr_bool(reader, "largest", true);
}

static ol_status top_k_types(ol_infer *c) {
  c->out[1].dtype = ORLOP_INT64;
  return NULL;
}

static ol_status top_k_infer(ol_infer *c) {
  const top_k_params *p = c->params;
  const ol_type *x = c->in[0];
  int axis;
  OL_TRY(ol_resolve_axis(p->axis, x->rank, &axis));
  OL_TRY(ol_check_single("K", c->in[1]));
  int64_t k = c->values[1] ? *(const int64_t *)c->values[1] : OL_UNKNOWN;
  if (c->values[1] && (k < 0 || (ol_known(x->dims[axis]) && k > x->dims[axis]))) {
    return OL_BAD_INPUT("k is %" PRId64 ", which is out of range for axis %d of %s", k, axis,
                        ol_describe(x).text);
  }
  c->out[0] = *x;
  c->out[0].dims[axis] = k;
  c->out[1] = c->out[0];
  c->out[1].dtype = ORLOP_INT64;
  return NULL;
}

typedef struct {
  orlop_dtype dtype;
  bool largest;
  size_t rows, length, inner, k;
  size_t capacity; /* of the list of candidates */
} top_k_args;

static ol_status top_k_bind(ol_bind *c) {
  const top_k_params *p = c->params;
  const ol_type *x = c->in[0];
  int axis;
  OL_TRY(ol_resolve_axis(p->axis, x->rank, &axis));
  top_k_args *a = c->args;
  *a = (top_k_args){.dtype = x->dtype,
                    .largest = p->largest,
                    .length = (size_t)x->dims[axis],
                    .inner = ol_type_span(x, axis + 1, x->rank),
                    .k = (size_t)c->out->dims[axis]};
  a->rows = ol_type_span(x, 0, axis) * a->inner;
  a->capacity = OL_MIN(a->length, 2 * a->k + 1);
  c->scratch_size = c->threads * 2 * a->capacity * sizeof(ol_ranked);
  return NULL;
}

/* Whether no element of a block beats `bound`. The compiler vectorizes this. */
static bool block_loses(const float *x, float bound, bool largest) {
  float sign = largest ? 1 : -1;
  int losers = 0;
  for (size_t i = 0; i < BLOCK; i++) losers += sign * x[i] <= sign * bound;
  return losers == BLOCK;
}

/* Leaves the k winners at the start of `best`. */
static void select_row(const top_k_args *a, const void *x, ol_ranked *best) {
  const uint64_t flip = a->largest ? UINT64_MAX : 0;
  const bool skips = a->dtype == ORLOP_FLOAT32 && a->inner == 1;
  const ol_ranked *last = NULL;
  size_t count = 0;
  for (size_t start = 0; start < a->length; start += BLOCK) {
    size_t end = OL_MIN(start + BLOCK, a->length);
    const float *floats = x;
    if (skips && last && end - start == BLOCK &&
        block_loses(floats + start, floats[last->index], a->largest))
      continue;
    for (size_t i = start; i < end; i++) {
      uint64_t key = ol_order_key(a->dtype, x, i * a->inner) ^ flip;
      if (last && key >= last->key) continue;
      if (count == a->capacity) {
        ol_sort_ranked(best, count, best + a->capacity);
        count = a->k;
        last = &best[count - 1];
      }
      best[count++] = (ol_ranked){key, i};
    }
  }
  ol_sort_ranked(best, count, best + a->capacity);
}

static void select_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const top_k_args *a = r->args;
  const size_t size = ol_dtype_size(a->dtype);
  ol_ranked *best = (ol_ranked *)r->scratch + thread * 2 * a->capacity;
  char *values = r->out[0];
  int64_t *indices = r->out[1];
  for (size_t row = begin; row < end; row++) {
    size_t outer = row / a->inner, column = row % a->inner;
    const char *x = (const char *)r->in[0] + (outer * a->length * a->inner + column) * size;
    select_row(a, x, best);
    for (size_t i = 0; i < a->k; i++) {
      size_t place = (outer * a->k + i) * a->inner + column;
      memcpy(values + place * size, x + best[i].index * a->inner * size, size);
      if (indices) indices[place] = (int64_t)best[i].index;
    }
  }
}

static ol_status top_k_run(const ol_run *r) {
  const top_k_args *a = r->args;
  ol_parallel_ranges(r->pool, a->rows, ol_grain(a->length + 32 * a->k), select_rows, r);
  return NULL;
}

static void top_k_grad(ol_builder *b, ol_grad *g) {
  const top_k_params *p = g->params;
  ol_value *results[] = {g->out[0], g->out[1]};
  if (!results[1]) { /* nothing else needed the indices */
    ol_emit_outputs(b, &ol_op_top_k, OL_IN(g->in[0], g->in[1]), g->node->attrs, results, 2);
  }
  g->d_in[0] =
      ol_ungather(b, (ol_addressing){OL_BY_ELEMENT, p->axis}, g->in[0], results[1], g->d_out[0]);
}

const ol_op ol_op_top_k = {
    .name = "TopK",
    .since = 10,
    .inputs = OL_INPUTS({"X", OL_NUMBER_TYPES}, {"K", OL_BIT(ORLOP_INT64), OL_SHAPES}),
    .extra_outputs = 1,
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(top_k_params),
    .parse = top_k_parse,
    .types = top_k_types,
    .infer = top_k_infer,
    .args_size = sizeof(top_k_args),
    .bind = top_k_bind,
    .run = top_k_run,
    .grad = top_k_grad,
};

static void top_k_1_parse(ol_attr_reader *reader, void *params) {
  ol_attr_require(reader, "k");
  *(int64_t *)params = ol_attr_int(reader, "k", 0);
}

static void top_k_1_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *k = ol_int_vector(b, node->params, 1);
  ol_emit_outputs(b, &ol_op_top_k, OL_IN(node->in[0], k), node->attrs, out, 2);
}

const ol_op ol_op_top_k_1 = {
    .name = "TopK",
    .since = 1,
    .until = 9,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .extra_outputs = 1,
    .params_size = sizeof(int64_t),
    .parse = top_k_1_parse,
    .expand = top_k_1_expand,
};
