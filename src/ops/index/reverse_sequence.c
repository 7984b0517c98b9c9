/* ReverseSequence: reverses the start of each sequence of a batch. */
#include <inttypes.h>
#include <string.h>

#include "ops/common.h"
#include "ops/shape/strided.h"

/* The parameter is the batch axis. */
static void reverse_parse(ol_attr_reader *reader, void *params) {
  int64_t batch = ol_attr_int(reader, "batch_axis", 1), time = ol_attr_int(reader, "time_axis", 0);
  if ((batch != 0 && batch != 1) || time != 1 - batch) {
    ol_attr_reject(reader, "of 'batch_axis' and 'time_axis', one must be 0 and the other 1");
  }
  *(int *)params = batch == 1;
}

static ol_status reverse_infer(ol_infer *c) {
  const ol_type *x = c->in[0];
  if (x->rank < 2) return OL_BAD_INPUT("the input is %s, but needs two axes", ol_describe(x).text);
  OL_TRY(ol_check_vector("sequence_lens", c->in[1], x->dims[*(const int *)c->params]));
  return ol_infer_same_shape(c);
}

/* Sizes and strides are in bytes. */
typedef struct {
  size_t batch, steps, item_size, batch_stride, step_stride;
} reverse_args;

static ol_status reverse_bind(ol_bind *c) {
  const ol_type *x = c->in[0];
  int batch_axis = *(const int *)c->params;
  size_t item_size = ol_type_span(x, 2, x->rank) * ol_dtype_size(x->dtype);
  size_t strides[] = {(size_t)x->dims[1] * item_size, item_size};
  *(reverse_args *)c->args = (reverse_args){.batch = (size_t)x->dims[batch_axis],
                                            .steps = (size_t)x->dims[1 - batch_axis],
                                            .item_size = item_size,
                                            .batch_stride = strides[batch_axis],
                                            .step_stride = strides[1 - batch_axis]};
  return NULL;
}

static void reverse_sequences(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const reverse_args *a = r->args;
  for (size_t i = begin; i < end; i++) {
    size_t length = (size_t)((const int64_t *)r->in[1])[i];
    const char *x = (const char *)r->in[0] + i * a->batch_stride;
    char *y = (char *)r->out[0] + i * a->batch_stride;
    for (size_t step = 0; step < a->steps; step++) {
      size_t from = step < length ? length - 1 - step : step;
      memcpy(y + step * a->step_stride, x + from * a->step_stride, a->item_size);
    }
  }
}

static ol_status reverse_run(const ol_run *r) {
  const reverse_args *a = r->args;
  const int64_t *lengths = r->in[1];
  for (size_t i = 0; i < a->batch; i++) {
    if ((uint64_t)lengths[i] <= a->steps) continue;
    return OL_BAD_INPUT("length %" PRId64 " is out of range for %zu steps", lengths[i], a->steps);
  }
  ol_parallel_ranges(r->pool, a->batch, ol_copy_grain(a->steps * a->item_size), reverse_sequences,
                     r);
  return NULL;
}

static void reverse_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_emit_copy(b, g->node, OL_IN(g->d_out[0], g->in[1]), OL_NO_ATTRS);
}

const ol_op ol_op_reverse_sequence = {
    .name = "ReverseSequence",
    .since = 10,
    .inputs = OL_INPUTS({"input", OL_PLAIN_TYPES}, {"sequence_lens", OL_BIT(ORLOP_INT64)}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(int),
    .parse = reverse_parse,
    .infer = reverse_infer,
    .args_size = sizeof(reverse_args),
    .bind = reverse_bind,
    .run = reverse_run,
    .grad = reverse_grad,
};
