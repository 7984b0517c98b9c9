/* MaxUnpool puts each element where its index says, among zeros. */
#include <inttypes.h>
#include <string.h>

#include "ops/conv/geometry.h"
#include "ops/shape/operands.h"

enum { X, INDICES, OUTPUT_SHAPE };

typedef struct {
  size_t count, output_count, element_size;
} unpool_args;

static void unpool_parse(ol_attr_reader *reader, void *params) {
  *(ol_window_params *)params = ol_attr_window(reader);
  ol_attr_require(reader, "kernel_shape");
}

static ol_status take_shape(ol_infer *c) {
  ol_list_operand shape;
  OL_TRY(ol_read_list(OL_OPERANDS(c, 0), OUTPUT_SHAPE, "output_shape", OL_MAX_RANK, &shape));
  ol_type_set_rank(&c->out[0], c->in[X]->rank);
  if (ol_dims_differ(shape.count, c->in[X]->rank)) {
    return OL_BAD_INPUT("'output_shape' needs an element for each axis of the input");
  }
  if (!shape.known) return NULL;
  return ol_type_make(c->in[X]->dtype, shape.items, (size_t)shape.count, &c->out[0]);
}

static ol_status unpool_infer(ol_infer *c) {
  const ol_window_params *p = c->params;
  const ol_type *x = c->in[X];
  size_t spatial = p->kernel_shape.count;
  OL_TRY(ol_check_same_shape(x, c->in[INDICES]));
  if ((size_t)x->rank != spatial + 2) {
    return OL_BAD_INPUT("attribute 'kernel_shape' has %zu values, but the input is %s", spatial,
                        ol_describe(x).text);
  }
  OL_TRY(ol_check_attr_length("strides", p->strides, spatial));
  OL_TRY(ol_check_attr_length("pads", p->pads, 2 * spatial));
  if (c->in[OUTPUT_SHAPE]) return take_shape(c);
  c->out[0] = *x;
  for (size_t i = 0; i < spatial; i++) {
    int64_t *size = &c->out[0].dims[2 + i];
    if (!ol_known(*size)) {
      *size = OL_UNKNOWN;
      continue;
    }
    if (!OL_CHECKED_MUL(*size - 1, p->strides.count ? p->strides.items[i] : 1, size) ||
        *size > OL_MAX_ELEMENTS) {
      return OL_BAD_INPUT("the result is too large");
    }
    *size += p->kernel_shape.items[i];
    if (p->pads.count) *size -= p->pads.items[i] + p->pads.items[spatial + i];
    if (*size < 0) return OL_BAD_INPUT("the padding is larger than the result");
  }
  return NULL;
}

static ol_status unpool_bind(ol_bind *c) {
  *(unpool_args *)c->args = (unpool_args){ol_type_count(c->in[X]), ol_type_count(&c->out[0]),
                                          ol_dtype_size(c->in[X]->dtype)};
  return NULL;
}

static ol_status check_index(const unpool_args *a, int64_t index) {
  if ((uint64_t)index < a->output_count) return NULL;
  return OL_BAD_INPUT("index %" PRId64 " is out of range for %zu elements", index, a->output_count);
}

static ol_status unpool_run(const ol_run *r) {
  const unpool_args *a = r->args;
  const int64_t *indices = r->in[INDICES];
  memset(r->out[0], 0, a->output_count * a->element_size);
  for (size_t i = 0; i < a->count; i++) {
    OL_TRY(check_index(a, indices[i]));
    memcpy((char *)r->out[0] + (size_t)indices[i] * a->element_size,
           (const char *)r->in[X] + i * a->element_size, a->element_size);
  }
  return NULL;
}

static void unpool_grad(ol_builder *b, ol_grad *g) {
  g->d_in[X] = ol_binary(b, &ol_op_max_unpool_grad, g->d_out[0], g->in[INDICES]);
}

const ol_op ol_op_max_unpool = {
    .name = "MaxUnpool",
    .since = 9,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}, {"I", OL_BIT(ORLOP_INT64)},
                        {"output_shape", OL_BIT(ORLOP_INT64), OL_OPTIONAL | OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_window_params),
    .parse = unpool_parse,
    .infer = unpool_infer,
    .args_size = sizeof(unpool_args),
    .bind = unpool_bind,
    .run = unpool_run,
    .grad = unpool_grad,
};

static ol_status unpool_grad_bind(ol_bind *c) {
  unpool_args *a = c->args;
  *a = (unpool_args){ol_type_count(&c->out[0]), ol_type_count(c->in[0]),
                     ol_dtype_size(c->in[0]->dtype)};
  c->scratch_size = a->output_count * sizeof(bool);
  return NULL;
}

/* Overlapping windows repeat an index. Only the last of those elements is in the result, so only
 * it has a gradient. */
static ol_status unpool_grad_run(const ol_run *r) {
  const unpool_args *a = r->args;
  const int64_t *indices = r->in[INDICES];
  bool *taken = r->scratch;
  for (size_t i = 0; i < a->output_count; i++) taken[i] = false;
  memset(r->out[0], 0, a->count * a->element_size);
  for (size_t i = a->count; i-- > 0;) {
    OL_TRY(check_index(a, indices[i]));
    if (taken[indices[i]]) continue;
    taken[indices[i]] = true;
    memcpy((char *)r->out[0] + i * a->element_size,
           (const char *)r->in[0] + (size_t)indices[i] * a->element_size, a->element_size);
  }
  return NULL;
}

const ol_op ol_op_max_unpool_grad = {
    .name = "MaxUnpoolGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_FLOAT_TYPES}, {"I", OL_BIT(ORLOP_INT64)}),
    .types = ol_types_like_second,
    .args_size = sizeof(unpool_args),
    .bind = unpool_grad_bind,
    .run = unpool_grad_run,
};
