/* Before opset 7, only the second input was broadcast, on request, and from any axis of the first.
 * These records line it up for today's operators. */
#include "ops/common.h"

typedef struct {
  bool broadcasts, has_axis;
  int64_t axis;
} legacy_params;

static void legacy_parse(ol_attr_reader *reader, void *params) {
  legacy_params *p = params;
  p->broadcasts = ol_attr_bool(reader, "broadcast", false);
  p->has_axis = ol_attr_find(reader->attrs, "axis") != NULL;
  p->axis = ol_attr_int(reader, "axis", 0);
}

/* Appends axes to `y`, until its first meets `axis` of `x`. */
static ol_value *line_up(ol_builder *b, ol_value *x, ol_value *y, int64_t axis) {
  int first;
  if (y->type.rank == 0 || !ol_need_rank(b, y) || !ol_need_axis(b, x, axis, &first)) return y;
  int missing = x->type.rank - first - y->type.rank;
  if (missing < 0) {
    return ol_builder_fail(
        b, OL_BAD_INPUT("%s does not fit into %s from axis %d", ol_describe(&y->type).text,
                        ol_describe(&x->type).text, first));
  }
  if (missing == 0) return y;
  int64_t axes[OL_MAX_RANK];
  for (int i = 0; i < missing; i++) axes[i] = y->type.rank + i;
  return ol_binary(b, &ol_op_unsqueeze, y, ol_int_vector(b, axes, (size_t)missing));
}

static void legacy_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const legacy_params *p = node->params;
  ol_value *x = node->in[0], *y = node->in[1];
  if (!p->broadcasts) {
    ol_builder_fail(b, ol_check_same_shape(&x->type, &y->type));
  } else if (p->has_axis) {
    y = line_up(b, x, y, p->axis);
  }
  out[0] = ol_binary(b, ol_find_op("", node->op->name, OL_NEWEST_OPSET), x, y);
}

#define LEGACY_RECORD(op_name, dtypes, first_flags, second_flags)                       \
  {                                                                                     \
      .name = (op_name),                                                                \
      .since = 1,                                                                       \
      .until = 6,                                                                       \
      .inputs = OL_INPUTS({"A", dtypes, first_flags}, {"B", OL_LIKE(0), second_flags}), \
      .params_size = sizeof(legacy_params),                                             \
      .parse = legacy_parse,                                                            \
      .expand = legacy_expand,                                                          \
  }

const ol_op ol_op_add_1 = LEGACY_RECORD("Add", OL_NUMBER_TYPES, 0, 0);
const ol_op ol_op_sub_1 = LEGACY_RECORD("Sub", OL_NUMBER_TYPES, 0, 0);
const ol_op ol_op_mul_1 = LEGACY_RECORD("Mul", OL_NUMBER_TYPES, 0, 0);
const ol_op ol_op_div_1 = LEGACY_RECORD("Div", OL_NUMBER_TYPES, 0, 0);
const ol_op ol_op_pow_1 = LEGACY_RECORD("Pow", OL_FLOAT_TYPES, 0, OL_NOT_WEIGHT);
const ol_op ol_op_equal_1 = LEGACY_RECORD("Equal", OL_INDEX_TYPES | OL_BOOL_TYPE, 0, 0);
const ol_op ol_op_less_1 = LEGACY_RECORD("Less", OL_FLOAT_TYPES, OL_NO_GRADIENT, OL_NO_GRADIENT);
const ol_op ol_op_greater_1 =
    LEGACY_RECORD("Greater", OL_FLOAT_TYPES, OL_NO_GRADIENT, OL_NO_GRADIENT);
const ol_op ol_op_and_1 = LEGACY_RECORD("And", OL_BOOL_TYPE, 0, 0);
const ol_op ol_op_or_1 = LEGACY_RECORD("Or", OL_BOOL_TYPE, 0, 0);
const ol_op ol_op_xor_1 = LEGACY_RECORD("Xor", OL_BOOL_TYPE, 0, 0);

/* A vector of slopes has one for each channel. */
static void prelu_1_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *x = node->in[0], *slope = node->in[1];
  if (slope->type.rank == 1 && ol_need_rank(b, x) && x->type.rank > 2) {
    slope = line_up(b, x, slope, 1);
  }
  out[0] = ol_binary(b, &ol_op_prelu, x, slope);
}

const ol_op ol_op_prelu_1 = {
    .name = "PRelu",
    .since = 1,
    .until = 6,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}, {"slope", OL_LIKE(0), OL_WEIGHT}),
    .expand = prelu_1_expand,
};
