/* BroadcastGradientArgs: the axes whose sum undoes a broadcast. They follow from shapes alone, so
 * they are settled when a plan is bound. */
#include "ops/ort_training/records.h"

enum { SIDES = 2 };

typedef struct {
  int count;
  int64_t items[OL_MAX_RANK];
} axis_list;

/* `known` is false while the shapes are not. */
typedef struct {
  bool known;
  axis_list sides[SIDES];
} broadcast_axes;

static ol_status read_shape(ol_operands operands, size_t side, ol_type *shape, bool *known) {
  const char *name = ol_op_input(&ol_op_ort_broadcast_axes, side)->name;
  ol_list_operand list;
  OL_TRY(ol_read_list(operands, side, name, OL_MAX_RANK, &list));
  *known = *known && list.known;
  *shape = (ol_type){.dtype = ORLOP_INT64, .rank = list.known ? list.count : 0};
  for (int i = 0; i < shape->rank; i++) {
    if (list.items[i] < 0) return OL_BAD_INPUT("'%s' holds a negative dimension", name);
    shape->dims[i] = list.items[i];
  }
  return ol_type_check_size(shape);
}

static ol_status find_axes(ol_operands operands, broadcast_axes *found) {
  ol_type shapes[SIDES], whole;
  *found = (broadcast_axes){.known = true};
  for (size_t side = 0; side < SIDES; side++) {
    OL_TRY(read_shape(operands, side, &shapes[side], &found->known));
  }
  if (!found->known) return NULL;
  OL_TRY(ol_broadcast_shapes(&shapes[0], &shapes[1], &whole));
  for (size_t side = 0; side < SIDES; side++) {
    axis_list *axes = &found->sides[side];
    for (int axis = whole.rank - 1; axis >= 0; axis--) {
      int own = axis - (whole.rank - shapes[side].rank);
      if (own < 0 || shapes[side].dims[own] != whole.dims[axis]) axes->items[axes->count++] = axis;
    }
  }
  return NULL;
}

static ol_status axes_infer(ol_infer *c) {
  broadcast_axes found;
  OL_TRY(find_axes(OL_OPERANDS(c, 0), &found));
  for (size_t side = 0; side < SIDES; side++) {
    c->out[side] = (ol_type){ORLOP_INT64, 1, {found.known ? found.sides[side].count : OL_UNKNOWN}};
  }
  return NULL;
}

static ol_status axes_bind(ol_bind *c) {
  return find_axes(OL_OPERANDS(c, 0), c->args);
}

static ol_status axes_run(const ol_run *r) {
  const broadcast_axes *found = r->args;
  for (size_t side = 0; side < SIDES; side++) {
    int64_t *axes = r->out[side];
    for (int i = 0; axes && i < found->sides[side].count; i++)
      axes[i] = found->sides[side].items[i];
  }
  return NULL;
}

const ol_op ol_op_ort_broadcast_axes = {
    OL_ORT_BACKWARD_RECORD("BroadcastGradientArgs"),
    .inputs = OL_INPUTS({"a_shape", OL_BIT(ORLOP_INT64), OL_SHAPES},
                        {"b_shape", OL_BIT(ORLOP_INT64), OL_SHAPES}),
    .extra_outputs = 1,
    .flags = OL_PARTIAL_SHAPES | OL_OPTIONAL_OUTPUTS,
    .infer = axes_infer,
    .args_size = sizeof(broadcast_axes),
    .bind = axes_bind,
    .run = axes_run,
};
