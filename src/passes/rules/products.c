/* Rules for the operands of matrix products and convolutions. */
#include <math.h>

#include "kernels/matrix.h"
#include "ops/common.h"
#include "ops/conv/conv.h"
#include "passes/rules/match.h"
#include "passes/rules/rules.h"

static bool is_matrix_axis(int64_t axis, int rank) {
  return axis >= rank - 2;
}

static ol_value *with_input(ol_builder *b, const ol_node *node, size_t index, ol_value *input,
                            ol_attrs changes) {
  ol_value **inputs = ol_copy_inputs(b, node);
  if (!inputs) return NULL;
  inputs[index] = input;
  return ol_emit_copy(b, node, (ol_values){inputs, node->input_count}, changes);
}

/* Packing reads an operand with any strides, as long as one of its matrices' axes is contiguous. */
static ol_value *absorb_input_transpose(ol_builder *b, const ol_node *node) {
  const ol_product_params *p = node->params;
  for (size_t side = 0; side < 2 && !node->in[OL_UNPACKED]; side++) {
    const ol_node *transpose = ol_producer_if(node->in[side], &ol_op_transpose);
    const ol_perm *own = side == OL_DATA ? &p->perm_a : &p->perm_b;
    if (!transpose || transpose->in[0]->type.rank < 2) continue;
    ol_perm perm = *(const ol_perm *)transpose->params;
    if (perm.rank < 0) continue;
    if (own->rank >= 0) perm = ol_perm_compose(&perm, own);
    if (!is_matrix_axis(ol_perm_inverse(&perm).axes[perm.rank - 1], perm.rank)) continue;
    ol_attr attr = OL_INTS(side == OL_DATA ? "perm_a" : "perm_b", perm.axes, perm.rank);
    return with_input(b, node, side, transpose->in[0], OL_ATTRS(attr));
  }
  return NULL;
}

static ol_value *absorb_output_transpose(ol_builder *b, const ol_node *node) {
  const ol_node *product = ol_sole_producer_if(node->in[0], &ol_op_product);
  ol_perm perm = *(const ol_perm *)node->params;
  if (!product || ol_has_epilogue(product) || product->in[OL_UNPACKED]) return NULL;
  if (perm.rank < 2 || perm.rank != node->in[0]->type.rank) return NULL;
  const ol_product_params *p = product->params;
  if (p->perm_out.rank >= 0) perm = ol_perm_compose(&p->perm_out, &perm);
  if (!is_matrix_axis(perm.axes[perm.rank - 1], perm.rank)) return NULL;
  return ol_emit_copy(b, product, (ol_values){product->in, product->input_count},
                      OL_ATTRS(OL_INTS("perm_out", perm.axes, perm.rank)));
}

/* If the node multiplies or divides by a number, returns its other input. Extreme numbers stay
 * where they are, since moving them could overflow. */
static ol_value *scaled_operand(const ol_node *node, double *factor) {
  if (!node || (node->op != &ol_op_mul && node->op != &ol_op_div)) return NULL;
  for (size_t side = 0; side < (node->op == &ol_op_mul ? 2U : 1U); side++) {
    if (!ol_is_number_for(node->in[1 - side], node->in[side], factor)) continue;
    if (!(fabs(*factor) >= 0x1p-12 && fabs(*factor) <= 0x1p12)) return NULL;
    if (node->op == &ol_op_div) *factor = 1 / *factor;
    return node->in[side];
  }
  return NULL;
}

static ol_attr scale_attr(const ol_node *product, double factor) {
  return OL_FLOAT("scale", (float)(((const ol_product_params *)product->params)->scale * factor));
}

static ol_value *absorb_input_scale(ol_builder *b, const ol_node *node) {
  for (size_t side = 0; side < 2; side++) {
    double factor = 1;
    ol_value *operand = scaled_operand(node->in[side]->producer, &factor);
    if (operand) return with_input(b, node, side, operand, OL_ATTRS(scale_attr(node, factor)));
  }
  return NULL;
}

static ol_value *absorb_output_scale(ol_builder *b, const ol_node *node) {
  double factor = 1;
  const ol_node *product = ol_sole_producer_if(scaled_operand(node, &factor), &ol_op_product);
  if (!product || ol_has_epilogue(product)) return NULL;
  return ol_emit_copy(b, product, (ol_values){product->in, product->input_count},
                      OL_ATTRS(scale_attr(product, factor)));
}

/* `row` has a factor for each filter. */
static ol_value *scale_filters(ol_builder *b, const ol_node *conv, ol_value *row) {
  const ol_conv_params *p = conv->params;
  ol_value *weights = conv->in[OL_WEIGHTS];
  int64_t dims[OL_MAX_RANK];
  for (int i = 0; i < weights->type.rank; i++) dims[i] = 1;
  dims[p->depthwise ? weights->type.rank - 1 : 0] = -1;
  return ol_mul(b, weights, ol_reshape(b, row, dims, weights->type.rank));
}

/* This is how BatchNormalization folds into a convolution with constant weights. */
static ol_value *fold_filter_scale(ol_builder *b, const ol_node *node) {
  for (size_t side = 0; side < 2; side++) {
    const ol_node *conv = ol_sole_producer_if(node->in[side], &ol_op_convolve);
    ol_value *row = node->in[1 - side];
    if (!conv || !row->is_constant || !ol_is_row_for(row, conv->out[0])) continue;
    if (!conv->in[OL_WEIGHTS]->is_constant || conv->in[OL_UNPACKED]) continue;
    if (conv->in[ol_epilogue_input(conv, OL_ADDEND)] || ol_epilogue_is_closed(conv)) continue;
    ol_value **inputs = ol_copy_inputs(b, conv);
    if (!inputs) return NULL;
    inputs[OL_WEIGHTS] = scale_filters(b, conv, row);
    ol_value **bias = &inputs[ol_epilogue_input(conv, OL_BIAS)];
    if (*bias) *bias = ol_mul(b, *bias, row);
    return ol_emit_copy(b, conv, (ol_values){inputs, conv->input_count}, OL_NO_ATTRS);
  }
  return NULL;
}

/* Weights that change are packed by the product itself, block by block. */
static ol_value *pack(ol_builder *b, const ol_node *node, bool transposed, int64_t groups) {
  ol_value *weights = node->in[OL_WEIGHTS];
  if (!weights->is_constant || node->out[0]->is_constant || node->in[OL_UNPACKED]) return NULL;
  if (!ol_type_concrete(&weights->type)) return NULL;

  /* Padding so few columns to a whole panel would multiply the weights' size. */
  int64_t panel_width = (int64_t)b->kernels->matrix->panel_width;
  if (weights->type.dims[transposed ? 0 : 1] / groups * 4 < panel_width) return NULL;

  ol_value **inputs = ol_copy_inputs(b, node);
  if (!inputs) return NULL;
  inputs[OL_UNPACKED] = weights;
  inputs[OL_WEIGHTS] = ol_emit(b, &ol_op_pack_matrix, OL_IN(weights),
                               OL_ATTRS(OL_INT("transposed", transposed), OL_INT("groups", groups),
                                        OL_INT("panel_width", panel_width)));
  return ol_emit_copy(b, node, (ol_values){inputs, node->input_count}, OL_NO_ATTRS);
}

static ol_value *pack_product(ol_builder *b, const ol_node *node) {
  const ol_product_params *p = node->params;
  const ol_perm *out = &p->perm_out;
  bool swaps_operands = out->rank >= 0 && out->axes[out->rank - 1] != out->rank - 1;
  if (node->in[OL_WEIGHTS]->type.rank != 2 || swaps_operands) return NULL;
  return pack(b, node, p->perm_b.rank == 2 && p->perm_b.axes[0] == 1, 1);
}

static ol_value *pack_convolution(ol_builder *b, const ol_node *node) {
  const ol_conv_params *p = node->params;
  return p->depthwise ? NULL : pack(b, node, true, p->groups);
}

/* The plan decides, since whether it pays depends on the size of the images. */
static ol_value *allow_winograd(ol_builder *b, const ol_node *node) {
  const ol_conv_params *p = node->params;
  if (p->allows_winograd || p->groups != 1 || node->out[0]->is_constant) return NULL;
  bool is_third = node->op == &ol_op_convolve_weight_grad ||
                  (node->op == &ol_op_convolve && node->in[OL_UNPACKED]);
  const ol_type *weights = &node->in[is_third ? OL_UNPACKED : OL_WEIGHTS]->type;
  if (weights->rank != 4 || weights->dims[1] != 3 || weights->dims[2] != 3) return NULL;
  return ol_emit_copy(b, node, (ol_values){node->in, node->input_count},
                      OL_ATTRS(OL_INT("winograd", 1)));
}

const ol_rule ol_product_rules[] = {
    {"absorb-transposes", OL_STAGE_FUSE, &ol_op_product, absorb_input_transpose},
    {"absorb-transposes", OL_STAGE_FUSE, &ol_op_transpose, absorb_output_transpose},
    {"absorb-scales", OL_STAGE_FUSE, &ol_op_product, absorb_input_scale},
    {"absorb-scales", OL_STAGE_FUSE, NULL, absorb_output_scale},
    {"absorb-scales", OL_STAGE_FUSE, &ol_op_mul, fold_filter_scale},
    {"pack-weights", OL_STAGE_FINISH, &ol_op_product, pack_product},
    {"pack-weights", OL_STAGE_FINISH, &ol_op_convolve, pack_convolution},
    {"winograd", OL_STAGE_FINISH, &ol_op_convolve, allow_winograd},
    {"winograd", OL_STAGE_FINISH, &ol_op_convolve_input_grad, allow_winograd},
    {"winograd", OL_STAGE_FINISH, &ol_op_convolve_weight_grad, allow_winograd},
    {0},
};
