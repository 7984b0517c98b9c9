#include "ops/common.h"

#include <inttypes.h>
#include <string.h>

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

ol_status ol_check_same_shape(const ol_type *a, const ol_type *b) {
  if (!ol_shapes_differ(a, b)) return NULL;
  return OL_BAD_INPUT("%s and %s must have the same shape", ol_describe(a).text,
                      ol_describe(b).text);
}

ol_status ol_check_vector(const char *name, const ol_type *type, int64_t length) {
  if (!type || type->rank < 0) return NULL;
  if (type->rank == 1 && !ol_dims_differ(type->dims[0], length)) return NULL;
  ol_type expected = {type->dtype, 1, {length}};
  return OL_BAD_INPUT("'%s' is %s, but must be %s", name, ol_describe(type).text,
                      ol_describe(&expected).text);
}
