/* The newer forms of standard operators, under names that a model of an older opset can use. */
#include "ops/ort_training/records.h"

static void sum_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ol_emit(b, &ol_op_reduce_sum, OL_IN(node->in[0], node->in[1]), node->attrs);
}

const ol_op ol_op_ort_reduce_sum = {
    OL_ORT_RECORD("ReduceSumTraining"),
    .inputs = OL_INPUTS({"data", OL_NUMBER_TYPES}, {"axes", OL_BIT(ORLOP_INT64), OL_SHAPES}),
    .expand = sum_expand,
};

static void split_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_emit_like(b, &ol_op_split, ol_op_split.since, node, OL_IN(node->in[0], node->in[1]),
               OL_NO_ATTRS, out);
}

const ol_op ol_op_ort_split = {
    OL_ORT_RECORD("SplitTraining"),
    .inputs = OL_INPUTS({"input", OL_PLAIN_TYPES}, {"split", OL_BIT(ORLOP_INT64), OL_SHAPES}),
    .flags = OL_VARIADIC_OUTPUTS,
    .expand = split_expand,
};

static void trilu_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ol_emit(b, &ol_op_trilu, OL_IN(node->in[0], node->in[1]), node->attrs);
}

const ol_op ol_op_ort_trilu = {
    OL_ORT_RECORD("Trilu"),
    .inputs = OL_INPUTS({"X", OL_PLAIN_TYPES}, {"k", OL_BIT(ORLOP_INT64), OL_OPTIONAL}),
    .expand = trilu_expand,
};
