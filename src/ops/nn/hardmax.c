/* Hardmax: a one at the first largest element of each row, among zeros. */
#include "ops/common.h"

/* Before opset 13, a row spans every axis from `axis` on. */
static void hardmax_parse(ol_attr_reader *reader, void *params) {
  *(int64_t *)params = ol_attr_int(reader, "axis", reader->opset < 13 ? 1 : -1);
}

static ol_value *mark_largest(ol_builder *b, ol_value *x, int axis) {
  if (x->type.dims[axis] == 0) return x;
  ol_value *place = ol_emit(b, &ol_op_arg_max, OL_IN(x), OL_ATTRS(OL_INT("axis", axis)));
  ol_value *zeros = ol_zeros_like(b, x);
  ol_value *ones = ol_expand_like(b, ol_number_like(b, x, 1), place);
  return ol_emit(b, &ol_op_scatter_elements, OL_IN(zeros, place, ones),
                 OL_ATTRS(OL_INT("axis", axis)));
}

static void hardmax_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *x = node->in[0];
  int axis;
  if (!ol_need_axis(b, x, *(const int64_t *)node->params, &axis)) return;
  out[0] = node->opset < 13 ? ol_reshape_like(b, mark_largest(b, ol_flatten(b, x, axis), 1), x)
                            : mark_largest(b, x, axis);
}

const ol_op ol_op_hardmax = {
    .name = "Hardmax",
    .since = 1,
    .inputs = OL_INPUTS({"input", OL_FLOAT_TYPES}),
    .params_size = sizeof(int64_t),
    .parse = hardmax_parse,
    .expand = hardmax_expand,
    .no_gradient = "its result is piecewise constant",
};
