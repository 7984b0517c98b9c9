/* ExtendCache keeps each sample's past up to its start, and puts the new rows after that and then
 * zeros. The result has room for the total length, and never less than the past had. */
#include <string.h>

#include "ops/dimensions.h"
#include "ops/shape/operands.h"

enum { FRESH, PAST, STARTS, TOTAL };

static ol_status cache_infer(ol_infer *c) {
  const int64_t *dims = c->in[FRESH]->dims;
  OL_TRY(ol_check_dims("past", c->in[PAST], OL_DIMS(dims[0], dims[1], OL_UNKNOWN, dims[3])));
  OL_TRY(ol_check_vector("seqlens_k", c->in[STARTS], dims[0]));
  OL_TRY(ol_check_single("total_sequence_length", c->in[TOTAL]));
  int64_t past = c->in[PAST] ? c->in[PAST]->dims[2] : 0;
  c->out[0] = *c->in[FRESH];
  c->out[0].dims[2] = OL_UNKNOWN;
  if (!c->values[TOTAL] || !ol_known(past) || !ol_type_concrete(c->in[TOTAL])) return NULL;
  int32_t total = *(const int32_t *)c->values[TOTAL];
  if (total <= 0) return OL_BAD_INPUT("'total_sequence_length' is %d, but must be positive", total);
  c->out[0].dims[2] = OL_MAX(past, total);
  return NULL;
}

typedef struct {
  size_t batch, heads, row_size;
  size_t fresh, past, capacity; /* in rows */
} cache_args;

static void measure(ol_bind *c, const ol_type *extended) {
  const int64_t *dims = c->in[FRESH]->dims;
  *(cache_args *)c->args = (cache_args){.batch = (size_t)dims[0],
                                        .heads = (size_t)dims[1],
                                        .row_size = (size_t)dims[3] * sizeof(float),
                                        .fresh = (size_t)dims[2],
                                        .past = c->in[PAST] ? (size_t)c->in[PAST]->dims[2] : 0,
                                        .capacity = (size_t)extended->dims[2]};
}

static ol_status cache_bind(ol_bind *c) {
  measure(c, &c->out[0]);
  return NULL;
}

static void extend_heads(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const cache_args *a = r->args;
  size_t fresh = a->fresh * a->row_size;
  size_t capacity = a->capacity * a->row_size;
  for (size_t head = begin; head < end; head++) {
    size_t kept = (size_t)((const int64_t *)r->in[STARTS])[head / a->heads] * a->row_size;
    char *to = (char *)r->out[0] + head * capacity;
    if (kept) memcpy(to, (const char *)r->in[PAST] + head * a->past * a->row_size, kept);
    if (fresh) memcpy(to + kept, (const char *)r->in[FRESH] + head * fresh, fresh);
    memset(to + kept + fresh, 0, capacity - kept - fresh);
  }
}

static ol_status for_all_heads(const ol_run *r, ol_range_fn *work) {
  const cache_args *a = r->args;
  for (size_t i = 0; i < a->batch; i++) {
    size_t start = (size_t)((const int64_t *)r->in[STARTS])[i];
    if (start <= a->past && start + a->fresh <= a->capacity) continue;
    return OL_BAD_INPUT(
        "'seqlens_k' asks for %zu past and %zu new keys, but the past has %zu and "
        "there is room for %zu in all",
        start, a->fresh, a->past, a->capacity);
  }
  size_t grain = ol_grain(a->capacity * a->row_size / sizeof(float));
  ol_parallel_ranges(r->pool, a->batch * a->heads, grain, work, r);
  return NULL;
}

static ol_status cache_run(const ol_run *r) {
  return for_all_heads(r, extend_heads);
}

static void cache_grad(ol_builder *b, ol_grad *g) {
  ol_emit_outputs(b, &ol_op_extend_cache_grad,
                  OL_IN(g->in[FRESH], g->in[PAST], g->in[STARTS], g->d_out[0]), OL_NO_ATTRS,
                  g->d_in, g->wanted[PAST] ? 2 : 1);
}

const ol_op ol_op_extend_cache = {
    .name = "ExtendCache",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"fresh", OL_F32_TYPE}, {"past", OL_LIKE(0), OL_OPTIONAL},
                        {"starts", OL_BIT(ORLOP_INT64)}, {"total", OL_BIT(ORLOP_INT32), OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .infer = cache_infer,
    .args_size = sizeof(cache_args),
    .bind = cache_bind,
    .run = cache_run,
    .grad = cache_grad,
};

enum { D_EXTENDED = STARTS + 1 };

static ol_status grad_infer(ol_infer *c) {
  c->out[FRESH] = *c->in[FRESH];
  c->out[PAST] = c->in[PAST] ? *c->in[PAST] : (ol_type){ORLOP_FLOAT32, 1, {0}};
  return NULL;
}

static ol_status grad_bind(ol_bind *c) {
  measure(c, c->in[D_EXTENDED]);
  return NULL;
}

static void split_heads(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const cache_args *a = r->args;
  size_t fresh = a->fresh * a->row_size;
  size_t past = a->past * a->row_size;
  for (size_t head = begin; head < end; head++) {
    size_t kept = (size_t)((const int64_t *)r->in[STARTS])[head / a->heads] * a->row_size;
    const char *from = (const char *)r->in[D_EXTENDED] + head * a->capacity * a->row_size;
    if (fresh) memcpy((char *)r->out[FRESH] + head * fresh, from + kept, fresh);
    if (!past || !r->out[PAST]) continue;
    char *d_past = (char *)r->out[PAST] + head * past;
    memcpy(d_past, from, kept);
    memset(d_past + kept, 0, past - kept);
  }
}

static ol_status grad_run(const ol_run *r) {
  return for_all_heads(r, split_heads);
}

const ol_op ol_op_extend_cache_grad = {
    .name = "ExtendCacheGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"fresh", OL_F32_TYPE, OL_SHAPE_ONLY},
                        {"past", OL_LIKE(0), OL_OPTIONAL | OL_SHAPE_ONLY},
                        {"starts", OL_BIT(ORLOP_INT64)}, {"dy", OL_LIKE(0)}),
    .extra_outputs = 1,
    .flags = OL_PARTIAL_SHAPES,
    .infer = grad_infer,
    .args_size = sizeof(cache_args),
    .bind = grad_bind,
    .run = grad_run,
};
