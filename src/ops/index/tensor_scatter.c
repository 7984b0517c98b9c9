/* TensorScatter: writes new steps into a cache, at a place for each member of the batch. */
#include <inttypes.h>
#include <string.h>

#include "ops/shape/operands.h"
#include "ops/shape/strided.h"

enum { CACHE, UPDATE, STARTS };

typedef struct {
  int64_t axis;
  bool circular;
} cache_params;

static void cache_parse(ol_attr_reader *reader, void *params) {
  static const char *const modes[] = {"linear", "circular", NULL};
  cache_params *p = params;
  p->axis = ol_attr_int(reader, "axis", -2);
  p->circular = ol_attr_choice(reader, "mode", modes) == 1;
}

static ol_status cache_infer(ol_infer *c) {
  const cache_params *p = c->params;
  const ol_type *cache = c->in[CACHE], *update = c->in[UPDATE];
  int axis;
  OL_TRY(ol_resolve_axis(p->axis, cache->rank, &axis));
  if (axis == 0) return OL_BAD_INPUT("the axis cannot be the batch's");
  bool fits = update->rank == cache->rank;
  for (int i = 0; fits && i < cache->rank; i++) {
    fits = !ol_dims_differ(update->dims[i], cache->dims[i]) ||
           (i == axis && update->dims[i] < cache->dims[i]);
  }
  if (!fits) {
    return OL_BAD_INPUT("the update %s does not fit the cache %s", ol_describe(update).text,
                        ol_describe(cache).text);
  }
  OL_TRY(ol_check_vector("write_indices", c->in[STARTS], cache->dims[0]));
  return ol_infer_same_shape(c);
}

/* The cache is [batch, heads, capacity], of steps that have `step_size` bytes. */
typedef struct {
  size_t batch, heads, capacity, steps, step_size;
  bool circular;
} cache_args;

static ol_status bind_steps(ol_bind *c) {
  const cache_params *p = c->params;
  const ol_type *cache = c->in[CACHE];
  int axis;
  OL_TRY(ol_resolve_axis(p->axis, cache->rank, &axis));
  *(cache_args *)c->args = (cache_args){
      .batch = (size_t)cache->dims[0],
      .heads = ol_type_span(cache, 1, axis),
      .capacity = (size_t)cache->dims[axis],
      .steps = (size_t)c->in[UPDATE]->dims[axis],
      .step_size = ol_type_span(cache, axis + 1, cache->rank) * ol_dtype_size(cache->dtype),
      .circular = p->circular};
  return NULL;
}

static ol_status cache_bind(ol_bind *c) {
  /* An update as large as the cache could be the same value. */
  if (ol_type_count(c->in[UPDATE]) < ol_type_count(c->in[CACHE])) c->may_overwrite = 1u << CACHE;
  return bind_steps(c);
}

/* Where a head's new steps lie, in bytes: two pieces, of which the second has wrapped round. */
typedef struct {
  size_t in_cache, in_update, size;
} piece;

static ol_status find_pieces(const ol_run *r, size_t head, piece pieces[2]) {
  const cache_args *a = r->args;
  const int64_t *starts = r->in[STARTS], capacity = (int64_t)a->capacity;
  const size_t head_size = a->capacity * a->step_size, update_size = a->steps * a->step_size;
  int64_t start = starts ? starts[head / a->heads] : 0;
  if (a->circular) {
    start = (start % capacity + capacity) % capacity;
  } else if ((uint64_t)start > a->capacity - a->steps) {
    return OL_BAD_INPUT("%zu steps from index %" PRId64 " do not fit a cache of %zu", a->steps,
                        start, a->capacity);
  }
  size_t offset = (size_t)start * a->step_size;
  size_t unwrapped = OL_MIN(update_size, head_size - offset);
  pieces[0] = (piece){head * head_size + offset, head * update_size, unwrapped};
  pieces[1] = (piece){head * head_size, head * update_size + unwrapped, update_size - unwrapped};
  return NULL;
}

static ol_status cache_run(const ol_run *r) {
  const cache_args *a = r->args;
  const size_t heads = a->batch * a->heads;
  ol_copy_bytes(r->out[0], r->in[CACHE], heads * a->capacity * a->step_size, r->pool);
  for (size_t head = 0; a->steps && head < heads; head++) {
    piece pieces[2] = {0};
    OL_TRY(find_pieces(r, head, pieces));
    for (const piece *p = pieces; p < pieces + 2; p++) {
      memcpy((char *)r->out[0] + p->in_cache, (const char *)r->in[UPDATE] + p->in_update, p->size);
    }
  }
  return NULL;
}

static void cache_grad(ol_builder *b, ol_grad *g) {
  ol_value *dy = g->d_out[0], *update = g->in[UPDATE], *starts = g->in[STARTS];
  g->d_in[CACHE] =
      ol_emit_copy(b, g->node, OL_IN(dy, ol_zeros_like(b, update), starts), OL_NO_ATTRS);
  g->d_in[UPDATE] = ol_emit(b, &ol_op_tensor_gather, OL_IN(dy, update, starts), g->node->attrs);
}

const ol_op ol_op_tensor_scatter = {
    .name = "TensorScatter",
    .since = 24,
    .inputs = OL_INPUTS({"past_cache", OL_PLAIN_TYPES, OL_NOT_WEIGHT}, {"update", OL_LIKE(CACHE)},
                        {"write_indices", OL_BIT(ORLOP_INT64), OL_OPTIONAL}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(cache_params),
    .parse = cache_parse,
    .infer = cache_infer,
    .args_size = sizeof(cache_args),
    .bind = cache_bind,
    .run = cache_run,
    .grad = cache_grad,
};

static ol_status read_infer(ol_infer *c) {
  OL_TRY(cache_infer(c));
  return ol_types_like_second(c);
}

static ol_status read_run(const ol_run *r) {
  const cache_args *a = r->args;
  for (size_t head = 0; head < a->batch * a->heads; head++) {
    piece pieces[2] = {0};
    OL_TRY(find_pieces(r, head, pieces));
    for (const piece *p = pieces; p < pieces + 2; p++) {
      memcpy((char *)r->out[0] + p->in_update, (const char *)r->in[CACHE] + p->in_cache, p->size);
    }
  }
  return NULL;
}

/* Reads the steps that TensorScatter would write. */
const ol_op ol_op_tensor_gather = {
    .name = "TensorGather",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"cache", OL_FLOAT_TYPES}, {"update", OL_LIKE(CACHE), OL_SHAPE_ONLY},
                        {"write_indices", OL_BIT(ORLOP_INT64), OL_OPTIONAL}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(cache_params),
    .parse = cache_parse,
    .infer = read_infer,
    .args_size = sizeof(cache_args),
    .bind = bind_steps,
    .run = read_run,
};
