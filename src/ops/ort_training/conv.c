/* The gradients of Conv and ConvTranspose follow the rules of the nodes that those expand into. */
#include "ops/conv/conv.h"

#include "ops/ort_training/records.h"
#include "ops/shape/transpose.h"

enum { DY, X, W };
enum { D_X, D_W, D_BIAS };

static ol_value *sum_by_channel(ol_builder *b, ol_value *x, int rank) {
  ol_value *axes = ol_int_vector(b, ol_perm_identity(rank).axes, (size_t)rank - 1);
  return ol_emit(b, &ol_op_reduce_sum, OL_IN(x, axes), OL_ATTRS(OL_INT("keepdims", 0)));
}

static void expand_by_rule(ol_builder *b, const ol_node *node, ol_lower_conv_fn *lower,
                           ol_value **out) {
  ol_lowered_conv conv;
  if (!lower(b, node, node->in[X], node->in[W], &conv)) return;
  int rank = node->in[W]->type.rank;

  /* The forward node is here only to check the shapes. */
  ol_value *y = ol_emit(b, conv.op, (ol_values){conv.in, OL_COUNT(conv.in)}, conv.attrs);
  if (!ol_need_shape_of(b, "dY", node->in[DY], ol_channels_first(b, y, rank))) return;

  ol_value *dy = ol_channels_last(b, node->in[DY], rank);
  ol_value *d_in[OL_COUNT(conv.in)];
  ol_node forward = {.op = conv.op, .attrs = conv.attrs};
  conv.op->grad(b, &(ol_grad){.node = &forward, .in = conv.in, .d_out = &dy, .d_in = d_in});
  out[D_X] = ol_channels_first(b, d_in[OL_DATA], rank);
  out[D_W] = ol_conv_weights_as_written(b, d_in[OL_WEIGHTS], conv.depthwise);
  out[D_BIAS] = sum_by_channel(b, dy, rank);
}

static void conv_grad_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  expand_by_rule(b, node, ol_lower_conv, out);
}

static void conv_transpose_grad_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  expand_by_rule(b, node, ol_lower_conv_transpose, out);
}

const ol_op ol_op_ort_conv_grad = {
    OL_ORT_BACKWARD_RECORD("ConvGrad"),
    .inputs = OL_INPUTS({"dY", OL_FLOAT_TYPES}, {"X", OL_LIKE(DY)}, {"W", OL_LIKE(DY)}),
    .extra_outputs = 2,
    .flags = OL_OPTIONAL_OUTPUTS,
    .params_size = sizeof(ol_conv_params),
    .parse = ol_conv_parse,
    .expand = conv_grad_expand,
};

const ol_op ol_op_ort_conv_transpose_grad = {
    OL_ORT_BACKWARD_RECORD("ConvTransposeGrad"),
    .inputs = OL_INPUTS({"dY", OL_FLOAT_TYPES}, {"X", OL_LIKE(DY)}, {"W", OL_LIKE(DY)}),
    .extra_outputs = 2,
    .flags = OL_OPTIONAL_OUTPUTS,
    .params_size = sizeof(ol_conv_transpose_params),
    .parse = ol_conv_transpose_parse,
    .expand = conv_transpose_grad_expand,
};
