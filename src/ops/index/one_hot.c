/* OneHot. */
#include <string.h>

#include "ops/shape/operands.h"
#include "ops/shape/strided.h"

enum { INDICES, DEPTH, VALUES };

typedef struct {
  int64_t axis;
  bool wraps; /* before opset 11, a negative index is out of range */
} one_hot_params;

static void one_hot_parse(ol_attr_reader *reader, void *params) {
  *(one_hot_params *)params =
      (one_hot_params){ol_attr_int(reader, "axis", -1), reader->opset >= 11};
}

static ol_value *widen_half(ol_builder *b, ol_value *x) {
  return ol_dtype_in(x->type.dtype, OL_HALF_TYPES) ? ol_cast(b, x, ORLOP_FLOAT32) : x;
}

static void one_hot_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *indices = widen_half(b, node->in[INDICES]);
  ol_value *depth = widen_half(b, node->in[DEPTH]);
  if (indices == node->in[INDICES] && depth == node->in[DEPTH]) return;
  out[0] = ol_emit_copy(b, node, OL_IN(indices, depth, node->in[VALUES]), OL_NO_ATTRS);
}

static ol_status one_hot_types(ol_infer *c) {
  c->out[0].dtype = c->in[VALUES]->dtype;
  return NULL;
}

static ol_status one_hot_infer(ol_infer *c) {
  const ol_type *indices = c->in[INDICES];
  ol_type *y = &c->out[0];
  int axis;
  OL_TRY(ol_check_single("depth", c->in[DEPTH]));
  OL_TRY(ol_check_vector("values", c->in[VALUES], 2));
  OL_TRY(ol_check_rank(indices->rank + 1));
  OL_TRY(ol_resolve_axis(((const one_hot_params *)c->params)->axis, indices->rank + 1, &axis));
  ol_type_set_rank(y, indices->rank + 1);
  for (int i = 0; i < indices->rank; i++) y->dims[i < axis ? i : i + 1] = indices->dims[i];
  if (!c->values[DEPTH]) return NULL;
  double depth = ol_read_number(c->in[DEPTH]->dtype, c->values[DEPTH], 0);
  bool in_range = depth >= 0 && depth <= (double)OL_MAX_ELEMENTS;
  if (!in_range) return OL_BAD_INPUT("'depth' is %g, which is out of range", depth);
  y->dims[axis] = (int64_t)depth;
  return NULL;
}

/* The output is [outer, depth, inner], and the indices are [outer, inner]. */
typedef struct {
  size_t outer, depth, inner, element_size;
  orlop_dtype index_dtype;
  bool wraps;
} one_hot_args;

static ol_status one_hot_bind(ol_bind *c) {
  const one_hot_params *p = c->params;
  const ol_type *y = &c->out[0];
  int axis;
  OL_TRY(ol_resolve_axis(p->axis, y->rank, &axis));
  *(one_hot_args *)c->args = (one_hot_args){.outer = ol_type_span(y, 0, axis),
                                            .depth = (size_t)y->dims[axis],
                                            .inner = ol_type_span(y, axis + 1, y->rank),
                                            .element_size = ol_dtype_size(y->dtype),
                                            .index_dtype = c->in[INDICES]->dtype,
                                            .wraps = p->wraps};
  return NULL;
}

/* Fractions are dropped. Negative if the index is out of range or not a number. */
static int64_t hot_place(const one_hot_args *a, double index) {
  int64_t depth = (int64_t)a->depth;
  bool in_range = index > (double)(-depth - 1) && index < (double)depth;
  if (!in_range) return -1;
  int64_t place = (int64_t)index;
  return place < 0 && a->wraps ? place + depth : place;
}

static void one_hot_blocks(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const one_hot_args *a = r->args;
  size_t size = a->element_size;
  const char *off = r->in[VALUES];
  const char *on = off + size;
  for (size_t outer = begin; outer < end; outer++) {
    char *block = (char *)r->out[0] + outer * a->depth * a->inner * size;
    ol_fill(block, off, size, a->depth * a->inner);
    for (size_t i = 0; i < a->inner; i++) {
      double index = ol_read_number(a->index_dtype, r->in[INDICES], outer * a->inner + i);
      int64_t place = hot_place(a, index);
      if (place >= 0) memcpy(block + ((size_t)place * a->inner + i) * size, on, size);
    }
  }
}

static ol_status one_hot_run(const ol_run *r) {
  const one_hot_args *a = r->args;
  ol_parallel_ranges(r->pool, a->outer, ol_grain(a->depth * a->inner), one_hot_blocks, r);
  return NULL;
}

/* Each of the two values gets the sum of `dy` over the places that show it. */
static void one_hot_grad(ol_builder *b, ol_grad *g) {
  static const int64_t masks[2][2] = {{1, 0}, {0, 1}};
  ol_value *dy = g->d_out[0];
  ol_value *sums[2];
  for (size_t i = 0; i < OL_COUNT(sums); i++) {
    ol_value *values = ol_cast(b, ol_int_vector(b, masks[i], 2), dy->type.dtype);
    ol_value *mask =
        ol_emit_copy(b, g->node, OL_IN(g->in[INDICES], g->in[DEPTH], values), OL_NO_ATTRS);
    ol_value *sum = ol_sum_like(b, ol_mul(b, dy, mask), ol_scalar(b, dy->type.dtype, 0));
    sums[i] = ol_mul(b, sum, values);
  }
  g->d_in[VALUES] = ol_add(b, sums[0], sums[1]);
}

const ol_op ol_op_one_hot = {
    .name = "OneHot",
    .since = 9,
    .inputs = OL_INPUTS(
        {"indices", OL_NUMBER_TYPES | OL_HALF_TYPES, OL_NOT_WEIGHT | OL_NO_GRADIENT},
        {"depth", OL_NUMBER_TYPES | OL_HALF_TYPES, OL_SHAPES | OL_NOT_WEIGHT | OL_NO_GRADIENT},
        {"values", OL_PLAIN_TYPES, OL_NOT_WEIGHT}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(one_hot_params),
    .parse = one_hot_parse,
    .expand = one_hot_expand,
    .types = one_hot_types,
    .infer = one_hot_infer,
    .args_size = sizeof(one_hot_args),
    .bind = one_hot_bind,
    .run = one_hot_run,
    .grad = one_hot_grad,
};
