/* ConcatTraining, which also tells its parts' lengths. */
#include "ops/ort_training/records.h"

static void concat_parse(ol_attr_reader *reader, void *params) {
  ol_attr_require(reader, "axis");
  *(int64_t *)params = ol_attr_int(reader, "axis", 0);
}

static void concat_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  int axis;
  if (!ol_need_axis(b, node->in[0], *(const int64_t *)node->params, &axis)) return;
  size_t count = node->input_count;
  out[0] = ol_concat(b, (ol_values){node->in, count}, axis);
  ol_value **lengths = ol_builder_alloc(b, count, sizeof(ol_value *));
  if (b->status) return;
  for (size_t i = 0; i < count; i++) lengths[i] = ol_axis_size(b, node->in[i], axis);
  out[1] = ol_concat(b, (ol_values){lengths, count}, 0);
}

const ol_op ol_op_ort_concat = {
    OL_ORT_RECORD("ConcatTraining"),
    .inputs = OL_INPUTS({"inputs", OL_PLAIN_TYPES, OL_VARIADIC}),
    .extra_outputs = 1,
    .params_size = sizeof(int64_t),
    .parse = concat_parse,
    .expand = concat_expand,
};
