/* Operators that repeat their input: Expand and Tile. */
#include <inttypes.h>

#include "ops/shape/operands.h"
#include "ops/shape/strided.h"

/* Reads the second input, a list of sizes, as the dimensions of `sizes`. */
static ol_status read_sizes(const ol_infer *c, const char *name, ol_type *sizes) {
  ol_list_operand list;
  OL_TRY(ol_read_list(OL_OPERANDS(c, 0), 1, name, OL_MAX_RANK, &list));
  sizes->dtype = c->in[0]->dtype;
  ol_type_set_rank(sizes, list.count);
  for (int i = 0; list.known && i < list.count; i++) {
    if (list.items[i] < 0) {
      return OL_BAD_INPUT("'%s' holds %" PRId64 ", which is negative", name, list.items[i]);
    }
    sizes->dims[i] = list.items[i];
  }
  return NULL;
}

static ol_status expand_infer(ol_infer *c) {
  ol_type shape;
  OL_TRY(read_sizes(c, "shape", &shape));
  return shape.rank < 0 ? NULL : ol_broadcast_shapes(c->in[0], &shape, &c->out[0]);
}

static ol_status expand_bind(ol_bind *c) {
  const ol_type *x = c->in[0];
  const ol_type *y = &c->out[0];
  if (ol_type_count(x) == ol_type_count(y)) return ol_bind_alias(c);
  size_t from_strides[OL_MAX_RANK];
  size_t to_strides[OL_MAX_RANK];
  ol_type_strides(x, from_strides);
  ol_type_strides(y, to_strides);
  ol_copy *copy = c->args;
  *copy = ol_copy_make(x->dtype);
  for (int i = 0; i < y->rank; i++) {
    int source = i - (y->rank - x->rank);
    size_t from_stride = source < 0 || x->dims[source] == 1 ? 0 : from_strides[source];
    ol_copy_add_axis(copy, (size_t)y->dims[i], (ptrdiff_t)from_stride, (ptrdiff_t)to_strides[i]);
  }
  ol_offer_copy(c, copy, 0, 0);
  return NULL;
}

static void expand_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_sum_like(b, g->d_out[0], g->in[0]);
}

const ol_op ol_op_expand = {
    .name = "Expand",
    .since = 8,
    .inputs = OL_INPUTS({"input", OL_PLAIN_TYPES}, {"shape", OL_INDEX_TYPES, OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .infer = expand_infer,
    .args_size = sizeof(ol_copy),
    .bind = expand_bind,
    .run = ol_run_copy,
    .grad = expand_grad,
};

static ol_status expand_like_infer(ol_infer *c) {
  const ol_type *x = c->in[0];
  const ol_type *y = &c->out[0];
  bool fits = x->rank <= y->rank;
  for (int back = 1; fits && back <= x->rank; back++) {
    int64_t dim = x->dims[x->rank - back];
    fits = dim == 1 || !ol_dims_differ(dim, y->dims[y->rank - back]);
  }
  if (fits) return NULL;
  return OL_BAD_INPUT("%s does not broadcast to %s", ol_describe(x).text, ol_describe(y).text);
}

const ol_op ol_op_expand_like = {
    .name = "ExpandLike",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_PLAIN_TYPES}, {"like", OL_ANY_TYPE, OL_SHAPE_ONLY}),
    .flags = OL_PARTIAL_SHAPES,
    .types = ol_types_like_second,
    .infer = expand_like_infer,
    .args_size = sizeof(ol_copy),
    .bind = expand_bind,
    .run = ol_run_copy,
    .grad = expand_grad,
};

static ol_status tile_types(ol_infer *c) {
  ol_type repeats;
  OL_TRY(read_sizes(c, "repeats", &repeats));
  ol_type_set_rank(&c->out[0], c->in[0]->rank >= 0 ? c->in[0]->rank : repeats.rank);
  return NULL;
}

static ol_status tile_infer(ol_infer *c) {
  const ol_type *x = c->in[0];
  ol_type repeats;
  OL_TRY(read_sizes(c, "repeats", &repeats));
  if (ol_dims_differ(repeats.rank, x->rank)) {
    return OL_BAD_INPUT("'repeats' has %d elements, but the input is %s", repeats.rank,
                        ol_describe(x).text);
  }
  for (int i = 0; i < repeats.rank; i++) {
    int64_t *dim = &c->out[0].dims[i];
    if (repeats.dims[i] == 1) {
      *dim = x->dims[i];
    } else if (ol_known(x->dims[i]) && ol_known(repeats.dims[i]) &&
               !OL_CHECKED_MUL(x->dims[i], repeats.dims[i], dim)) {
      return OL_BAD_INPUT("%" PRId64 " repeats along axis %d are too many", repeats.dims[i], i);
    }
  }
  return NULL;
}

/* `tile` is not empty. */
static ol_copy tiling(const ol_type *tile, const ol_type *whole) {
  size_t from_strides[OL_MAX_RANK];
  size_t to_strides[OL_MAX_RANK];
  ol_type_strides(tile, from_strides);
  ol_type_strides(whole, to_strides);
  ol_copy copy = ol_copy_make(tile->dtype);
  for (int i = 0; i < tile->rank; i++) {
    size_t size = (size_t)tile->dims[i];
    ol_copy_add_axis(&copy, (size_t)whole->dims[i] / size, 0, (ptrdiff_t)(size * to_strides[i]));
    ol_copy_add_axis(&copy, size, (ptrdiff_t)from_strides[i], (ptrdiff_t)to_strides[i]);
  }
  return copy;
}

static ol_status tile_bind(ol_bind *c) {
  if (ol_shapes_equal(c->in[0], &c->out[0])) return ol_bind_alias(c);
  *(ol_copy *)c->args = tiling(c->in[0], &c->out[0]);
  ol_offer_copy(c, c->args, 0, 0);
  return NULL;
}

static void tile_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_binary(b, &ol_op_tile_grad, g->d_out[0], g->in[0]);
}

const ol_op ol_op_tile = {
    .name = "Tile",
    .since = 6,
    .inputs = OL_INPUTS({"input", OL_PLAIN_TYPES}, {"repeats", OL_INDEX_TYPES, OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .types = tile_types,
    .infer = tile_infer,
    .args_size = sizeof(ol_copy),
    .bind = tile_bind,
    .run = ol_run_copy,
    .grad = tile_grad,
};

static ol_status tile_grad_infer(ol_infer *c) {
  const ol_type *dy = c->in[0];
  const ol_type *dx = &c->out[0];
  bool fits = dy->rank == dx->rank;
  for (int i = 0; fits && i < dx->rank; i++) fits = !dx->dims[i] || dy->dims[i] % dx->dims[i] == 0;
  if (fits) return NULL;
  return OL_BAD_INPUT("%s is not made of tiles of %s", ol_describe(dy).text, ol_describe(dx).text);
}

typedef struct {
  ol_copy copy;
  size_t size; /* of the output, in bytes */
} tile_grad_args;

static ol_status tile_grad_bind(ol_bind *c) {
  tile_grad_args *a = c->args;
  a->copy = tiling(&c->out[0], c->in[0]);
  ol_copy_reverse(&a->copy);
  a->size = ol_type_size(&c->out[0]);
  return NULL;
}

static ol_status tile_grad_run(const ol_run *r) {
  const tile_grad_args *a = r->args;
  ol_zero_bytes(r->out[0], a->size, r->pool);
  ol_copy_accumulate(&a->copy, r->in[0], r->out[0]);
  return NULL;
}

const ol_op ol_op_tile_grad = {
    .name = "TileGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_FLOAT_TYPES}, {"x", OL_ANY_TYPE, OL_SHAPE_ONLY}),
    .types = ol_types_like_second,
    .infer = tile_grad_infer,
    .args_size = sizeof(tile_grad_args),
    .bind = tile_grad_bind,
    .run = tile_grad_run,
};
