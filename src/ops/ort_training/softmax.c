/* The gradients of Softmax and LogSoftmax, from their outputs. */
#include "ops/nn/softmax.h"

#include "ops/ort_training/records.h"

enum { DY, Y };

static void flattening_parse(ol_attr_reader *reader, void *params) {
  *(ol_softmax_params *)params = ol_attr_softmax(reader, true);
}

static void one_axis_parse(ol_attr_reader *reader, void *params) {
  *(ol_softmax_params *)params = ol_attr_softmax(reader, false);
}

static ol_value *by_rule_of(ol_builder *b, const ol_node *node, const ol_op *row_op) {
  ol_value *dy = ol_to_softmax_rows(b, node->params, node->in[DY]);
  ol_value *y = ol_to_softmax_rows(b, node->params, node->in[Y]);
  ol_value *dx = ol_apply_gradient_rule(b, row_op, NULL, y, dy);
  return ol_from_softmax_rows(b, node->params, dx, node->in[Y]);
}

static void softmax_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = by_rule_of(b, node, &ol_op_row_softmax);
}

static void log_softmax_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = by_rule_of(b, node, &ol_op_row_log_softmax);
}

#define SOFTMAX_GRADIENT(op_name, parser, expansion)                                              \
  {OL_ORT_BACKWARD_RECORD(op_name), .inputs = OL_INPUTS({"dY", OL_F32_TYPE}, {"Y", OL_LIKE(DY)}), \
   .params_size = sizeof(ol_softmax_params), .parse = (parser), .expand = (expansion)}

const ol_op ol_op_ort_softmax_grad =
    SOFTMAX_GRADIENT("SoftmaxGrad", flattening_parse, softmax_expand);
const ol_op ol_op_ort_softmax_grad_13 =
    SOFTMAX_GRADIENT("SoftmaxGrad_13", one_axis_parse, softmax_expand);
const ol_op ol_op_ort_log_softmax_grad =
    SOFTMAX_GRADIENT("LogSoftmaxGrad", flattening_parse, log_softmax_expand);
const ol_op ol_op_ort_log_softmax_grad_13 =
    SOFTMAX_GRADIENT("LogSoftmaxGrad_13", one_axis_parse, log_softmax_expand);
