/* DepthToSpace, SpaceToDepth and CenterCropPad, as compositions that only move elements. */
#include "ops/dimensions.h"
#include "ops/shape/operands.h"
#include "ops/shape/regroup.h"
#include "ops/shape/transpose.h"

typedef struct {
  int64_t side;
  bool channels_outermost; /* in the depth, a channel's block is contiguous */
} block_params;

static void block_parse(ol_attr_reader *reader, void *params) {
  block_params *p = params;
  p->side = ol_attr_int(reader, "blocksize", 0);
  p->channels_outermost = ol_attr_choice(reader, "mode", (const char *[]){"DCR", "CRD", NULL});
  if (p->side < 1) ol_attr_reject(reader, "attribute 'blocksize' must be at least 1");
}

/* From the split depth to [image, channel, row, row in the block, column, column in the block]. */
static ol_perm depth_to_space(const block_params *p) {
  return p->channels_outermost ? (ol_perm){6, {0, 1, 4, 2, 5, 3}}
                               : (ol_perm){6, {0, 3, 4, 1, 5, 2}};
}

static void depth_to_space_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const block_params *p = node->params;
  ol_value *x = node->in[0];
  if (!ol_need_rank_in(b, "input", x, 4, 4)) return;
  x = ol_regroup(
      b, x, 1, 2,
      p->channels_outermost ? OL_DIMS(-1, p->side, p->side) : OL_DIMS(p->side, p->side, -1));
  x = ol_transpose(b, x, depth_to_space(p).axes, 6);
  out[0] = ol_regroup(b, ol_regroup(b, x, 4, 6, OL_DIMS(-1)), 2, 4, OL_DIMS(-1));
}

static void space_to_depth_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const block_params *p = node->params;
  ol_value *x = node->in[0];
  if (!ol_need_rank_in(b, "input", x, 4, 4)) return;
  x = ol_regroup(b, ol_regroup(b, x, 3, 4, OL_DIMS(-1, p->side)), 2, 3, OL_DIMS(-1, p->side));
  ol_perm forward = depth_to_space(p);
  out[0] = ol_regroup(b, ol_transpose(b, x, ol_perm_inverse(&forward).axes, 6), 1, 4, OL_DIMS(-1));
}

const ol_op ol_op_depth_to_space = {
    .name = "DepthToSpace",
    .since = 1,
    .inputs = OL_INPUTS({"input", OL_PLAIN_TYPES}),
    .params_size = sizeof(block_params),
    .parse = block_parse,
    .expand = depth_to_space_expand,
};

const ol_op ol_op_space_to_depth = {
    .name = "SpaceToDepth",
    .since = 1,
    .inputs = OL_INPUTS({"input", OL_PLAIN_TYPES}),
    .params_size = sizeof(block_params),
    .parse = block_parse,
    .expand = space_to_depth_expand,
};

/* Negative padding crops. Either way, the odd element falls at the end. */
static void center_crop_pad_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *x = node->in[0];
  if (!ol_need_rank(b, x)) return;
  ol_value *axes = ol_attr_as_input(b, node, "axes");
  if (!axes) axes = ol_int_vector(b, ol_perm_identity(x->type.rank).axes, (size_t)x->type.rank);
  ol_builder_fail(b, ol_check_vector("shape", &node->in[1]->type, axes->type.dims[0]));
  ol_value *sizes = ol_binary(b, &ol_op_gather, ol_unary(b, &ol_op_shape, x), axes);
  ol_value *growth = ol_sub(b, ol_cast(b, node->in[1], ORLOP_INT64), sizes);
  ol_value *before = ol_div(b, growth, ol_scalar(b, ORLOP_INT64, 2));
  ol_value *pads = ol_concat(b, OL_IN(before, ol_sub(b, growth, before)), 0);
  out[0] = ol_emit(b, &ol_op_pad, OL_IN(x, pads, NULL, axes), OL_NO_ATTRS);
}

const ol_op ol_op_center_crop_pad = {
    .name = "CenterCropPad",
    .since = 18,
    .inputs = OL_INPUTS({"input_data", OL_PLAIN_TYPES}, {"shape", OL_INDEX_TYPES}),
    .expand = center_crop_pad_expand,
};
