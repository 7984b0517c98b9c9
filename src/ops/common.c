#include "ops/common.h"

#include <inttypes.h>
#include <string.h>

#include "ops/dimensions.h"

ol_status ol_resolve_axis(int64_t axis, int rank, int *resolved) {
  *resolved = 0;
  if (axis < -rank || axis >= rank) {
    return OL_BAD_INPUT("axis %" PRId64 " is out of range for rank %d", axis, rank);
  }
  *resolved = (int)(axis < 0 ? axis + rank : axis);
  return NULL;
}

bool ol_need_rank(ol_builder *b, const ol_value *value) {
  if (value->type.rank < 0 && !b->status) {
    ol_builder_fail(b,
                    ol_error(ORLOP_UNSUPPORTED, "the rank of an input is only known at run time"));
  }
  return !b->status;
}

bool ol_need_axis(ol_builder *b, const ol_value *value, int64_t axis, int *resolved) {
  *resolved = 0;
  if (ol_need_rank(b, value)) ol_builder_fail(b, ol_resolve_axis(axis, value->type.rank, resolved));
  return !b->status;
}

void ol_need_together(ol_builder *b, const ol_node *node, size_t first, size_t second) {
  if (!node->in[first] == !node->in[second]) return;
  ol_builder_fail(
      b, OL_BAD_INPUT("'%s' and '%s' must be given together", ol_op_input(node->op, first)->name,
                      ol_op_input(node->op, second)->name));
}

ol_status ol_infer_same_shape(ol_infer *c) {
  c->out[0].rank = c->in[0]->rank;
  memcpy(c->out[0].dims, c->in[0]->dims, sizeof c->out[0].dims);
  return NULL;
}

ol_status ol_types_unknown(ol_infer *c) {
  for (size_t i = 0; i < c->output_count; i++) c->out[i].dtype = ORLOP_UNDEFINED;
  return NULL;
}

ol_status ol_bind_alias(ol_bind *c) {
  c->aliases = true;
  return NULL;
}

void ol_pass_gradient(ol_builder *b, ol_grad *g) {
  g->d_in[0] = g->d_out[0];
}

ol_status ol_check_same_shape(const ol_type *a, const ol_type *b) {
  if (!ol_shapes_differ(a, b)) return NULL;
  return OL_BAD_INPUT("%s and %s must have the same shape", ol_describe(a).text,
                      ol_describe(b).text);
}

ol_status ol_check_vector(const char *name, const ol_type *type, int64_t length) {
  return ol_check_dims(name, type, OL_DIMS(length));
}

ol_status ol_check_rank(int rank) {
  if (rank <= OL_MAX_RANK) return NULL;
  return ol_error(ORLOP_UNSUPPORTED, "rank %d is above the limit of %d", rank, OL_MAX_RANK);
}

ol_status ol_check_single(const char *name, const ol_type *type) {
  for (int i = 0; type && i < type->rank; i++) {
    if (ol_dims_differ(type->dims[i], 1)) {
      return OL_BAD_INPUT("'%s' is %s, but must have one element", name, ol_describe(type).text);
    }
  }
  return NULL;
}

ol_status ol_types_like_second(ol_infer *c) {
  c->out[0] = *c->in[1];
  c->out[0].dtype = c->in[0]->dtype;
  return NULL;
}
