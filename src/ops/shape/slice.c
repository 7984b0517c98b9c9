/* Slice and its gradient. */
#include "ops/offer.h"
#include "ops/shape/operands.h"
#include "ops/shape/strided.h"

#define BOUND_INPUTS                                                          \
  {"starts", OL_INDEX_TYPES, OL_SHAPES}, {"ends", OL_INDEX_TYPES, OL_SHAPES}, \
      {"axes", OL_INDEX_TYPES, OL_OPTIONAL | OL_SHAPES}, {                    \
    "steps", OL_INDEX_TYPES, OL_OPTIONAL | OL_SHAPES                          \
  }

/* The elements that a slice takes. */
typedef struct {
  ol_type shape;
  int64_t starts[OL_MAX_RANK], steps[OL_MAX_RANK];
} window;

typedef struct {
  ol_list_operand starts, ends, axes, steps;
} slice_bounds;

static ol_status read_bounds(ol_operands operands, int rank, slice_bounds *s) {
  static const char *const names[] = {"starts", "ends", "axes", "steps"};
  ol_list_operand *lists[] = {&s->starts, &s->ends, &s->axes, &s->steps};
  int count = OL_UNKNOWN;
  for (size_t i = 0; i < OL_COUNT(lists); i++) {
    OL_TRY(ol_read_list(operands, i, names[i], rank, lists[i]));
    if (!operands.types[i]) continue;
    if (ol_dims_differ(lists[i]->count, count)) {
      return OL_BAD_INPUT("'%s' has %d elements, but must have %d", names[i], lists[i]->count,
                          count);
    }
    count = OL_MAX(count, lists[i]->count);
  }
  if (!operands.types[2]) s->axes = ol_first_axes(count);
  for (int i = 0; !operands.types[3] && i < count; i++) s->steps.items[i] = 1;
  return NULL;
}

static int64_t clamp_bound(int64_t bound, int64_t dim, int64_t low, int64_t high) {
  if (bound < 0) bound += dim;
  return OL_MIN(OL_MAX(bound, low), high);
}

static void narrow(window *w, int axis, int64_t start, int64_t end, int64_t step) {
  int64_t dim = w->shape.dims[axis];
  bool takes_all = start == 0 && step == 1 && end >= OL_MAX_ELEMENTS;
  if (takes_all || dim == 0) return;
  if (!ol_known(dim)) {
    w->shape.dims[axis] = OL_UNKNOWN;
    return;
  }
  /* Longer steps take one element all the same, and would overflow as strides. */
  step = OL_MIN(OL_MAX(step, -dim), dim);
  int64_t high = step > 0 ? dim : dim - 1;
  start = clamp_bound(start, dim, 0, high);
  end = clamp_bound(end, dim, step > 0 ? 0 : -1, high);
  int64_t distance = step > 0 ? end - start : start - end;
  w->shape.dims[axis] = distance > 0 ? (distance - 1) / (step > 0 ? step : -step) + 1 : 0;
  w->starts[axis] = start;
  w->steps[axis] = step;
}

static ol_status find_window(const ol_type *x, ol_operands operands, window *w) {
  *w = (window){.shape = *x};
  for (int i = 0; i < x->rank; i++) w->steps[i] = 1;
  slice_bounds s;
  OL_TRY(read_bounds(operands, x->rank, &s));
  if (!s.axes.known) {
    ol_type_set_rank(&w->shape, x->rank);
    return NULL;
  }
  uint64_t sliced;
  OL_TRY(ol_resolve_axes(&s.axes, x->rank, &sliced));
  for (int i = 0; i < s.axes.count; i++) {
    int axis = (int)s.axes.items[i];
    if (!s.starts.known || !s.ends.known || !s.steps.known) {
      w->shape.dims[axis] = OL_UNKNOWN;
    } else if (s.steps.items[i] == 0) {
      return OL_BAD_INPUT("the step along axis %d is 0", axis);
    } else {
      narrow(w, axis, s.starts.items[i], s.ends.items[i], s.steps.items[i]);
    }
  }
  return NULL;
}

static ol_status copy_window(const ol_type *x, ol_operands operands, ol_copy *copy) {
  window w;
  OL_TRY(find_window(x, operands, &w));
  size_t from_strides[OL_MAX_RANK];
  size_t to_strides[OL_MAX_RANK];
  ol_type_strides(x, from_strides);
  ol_type_strides(&w.shape, to_strides);
  *copy = ol_copy_make(x->dtype);
  for (int i = 0; i < x->rank; i++) {
    copy->from_start += (size_t)w.starts[i] * from_strides[i];
    ol_copy_add_axis(copy, (size_t)w.shape.dims[i], w.steps[i] * (ptrdiff_t)from_strides[i],
                     (ptrdiff_t)to_strides[i]);
  }
  return NULL;
}

static ol_status slice_infer(ol_infer *c) {
  window w;
  OL_TRY(find_window(c->in[0], OL_OPERANDS(c, 1), &w));
  c->out[0] = w.shape;
  return NULL;
}

static ol_status slice_bind(ol_bind *c) {
  ol_copy *copy = c->args;
  OL_TRY(copy_window(c->in[0], OL_OPERANDS(c, 1), copy));
  bool in_order = copy->rank == 1 && copy->axes[0].from_stride == 1;
  c->aliases = in_order && copy->count == ol_type_count(c->in[0]);
  ol_offer_copy(c, copy, 0, 0);
  return NULL;
}

static void slice_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] =
      ol_emit(b, &ol_op_slice_grad,
              OL_IN(g->d_out[0], g->in[0], g->in[1], g->in[2], g->in[3], g->in[4]), OL_NO_ATTRS);
}

const ol_op ol_op_slice = {
    .name = "Slice",
    .since = 10,
    .inputs = OL_INPUTS({"data", OL_PLAIN_TYPES}, BOUND_INPUTS),
    .flags = OL_PARTIAL_SHAPES,
    .infer = slice_infer,
    .args_size = sizeof(ol_copy),
    .bind = slice_bind,
    .run = ol_run_copy,
    .grad = slice_grad,
};

static void slice_1_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *starts = ol_attr_as_input(b, node, "starts");
  ol_value *ends = ol_attr_as_input(b, node, "ends");
  ol_value *axes = ol_attr_as_input(b, node, "axes");
  out[0] = ol_emit(b, &ol_op_slice, OL_IN(node->in[0], starts, ends, axes), OL_NO_ATTRS);
}

const ol_op ol_op_slice_1 = {
    .name = "Slice",
    .since = 1,
    .until = 9,
    .inputs = OL_INPUTS({"data", OL_PLAIN_TYPES}),
    .expand = slice_1_expand,
};

static ol_status slice_grad_infer(ol_infer *c) {
  window w;
  OL_TRY(find_window(&c->out[0], OL_OPERANDS(c, 2), &w));
  return ol_check_same_shape(c->in[0], &w.shape);
}

typedef struct {
  ol_copy copy;
  size_t size; /* of the output, in bytes */
} slice_grad_args;

static ol_status slice_grad_bind(ol_bind *c) {
  slice_grad_args *a = c->args;
  OL_TRY(copy_window(&c->out[0], OL_OPERANDS(c, 2), &a->copy));
  ol_copy_reverse(&a->copy);
  a->size = ol_type_size(&c->out[0]);
  OL_OFFER(c, OL_DO_ZERO, {OL_WRITES(0)});
  ol_offer_copy(c, &a->copy, 0, 0);
  return NULL;
}

static ol_status slice_grad_run(const ol_run *r) {
  const slice_grad_args *a = r->args;
  ol_zero_bytes(r->out[0], a->size, r->pool);
  ol_copy_run(&a->copy, r->in[0], r->out[0], r->pool);
  return NULL;
}

const ol_op ol_op_slice_grad = {
    .name = "SliceGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_PLAIN_TYPES}, {"x", OL_ANY_TYPE, OL_SHAPE_ONLY}, BOUND_INPUTS),
    .flags = OL_PARTIAL_SHAPES,
    .types = ol_types_like_second,
    .infer = slice_grad_infer,
    .args_size = sizeof(slice_grad_args),
    .bind = slice_grad_bind,
    .run = slice_grad_run,
};
