/* DeformConv samples its patches at shifted places, and gives them to a pointwise convolution. */
#include "ops/common.h"
#include "ops/conv/conv.h"
#include "ops/shape/regroup.h"

enum { X, WEIGHTS, OFFSET, BIAS, MASK };

static void deform_conv_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const ol_conv_params *p = node->params;
  ol_value *weights = node->in[WEIGHTS];
  ol_value *bias = node->in[BIAS];
  ol_value *mask = node->in[MASK];
  if (!ol_check_conv_ranks(b, node->in[X], weights)) return;
  int rank = weights->type.rank;
  ol_value *patches;
  ol_emit_like(b, &ol_op_deform_patches, node->opset, node,
               OL_IN(ol_channels_last(b, node->in[X], rank), weights,
                     ol_channels_last(b, node->in[OFFSET], rank),
                     mask ? ol_channels_last(b, mask, rank) : NULL),
               OL_NO_ATTRS, &patches);
  ol_int_list pointwise = {(const int64_t[]){-1, 1, 1, 1}, (size_t)rank - 1};
  weights = ol_regroup(b, ol_channels_last(b, weights, rank), 1, rank, pointwise);
  out[0] = ol_emit(b, &ol_op_conv, OL_IN(ol_channels_first(b, patches, rank), weights, bias),
                   OL_ATTRS(OL_INT("group", p->groups)));
}

const ol_op ol_op_deform_conv = {
    .name = "DeformConv",
    .since = 19,
    .inputs =
        OL_INPUTS({"X", OL_FLOAT_TYPES}, {"W", OL_LIKE(0), OL_WEIGHT},
                  {"offset", OL_LIKE(0), OL_NOT_WEIGHT}, {"B", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT},
                  {"mask", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT}),
    .params_size = sizeof(ol_conv_params),
    .parse = ol_conv_parse,
    .expand = deform_conv_expand,
};
