/* Rules that move a node's work into its producer's epilogue, saving a pass over memory. */
#include <string.h>

#include "ops/common.h"
#include "ops/conv/pool.h"
#include "ops/linear/product.h"
#include "ops/math/clamp.h"
#include "ops/nn/column_norm.h"
#include "passes/rules/match.h"
#include "passes/rules/rules.h"

/* The producer of `value`, if nothing else reads that and its epilogue can take more. */
static const ol_node *open_producer(const ol_value *value) {
  const ol_node *node = value->producer;
  if (!node || value->uses != 1 || !(node->op->flags & OL_HAS_EPILOGUE)) return NULL;
  if (value->type.dtype != ORLOP_FLOAT32) return NULL;
  bool permutes =
      node->op == &ol_op_product && ((const ol_product_params *)node->params)->perm_out.rank >= 0;
  return permutes || value->is_constant || ol_epilogue_is_closed(node) ? NULL : node;
}

/* A copy of the node with `changes`, and with `input`, if there is one, in its epilogue. */
static ol_value *extend(ol_builder *b, const ol_node *node, int which, ol_value *input,
                        ol_attrs changes) {
  ol_value **inputs = ol_copy_inputs(b, node);
  if (!inputs) return NULL;
  if (input) inputs[ol_epilogue_input(node, which)] = input;
  return ol_emit_copy(b, node, (ol_values){inputs, node->input_count}, changes);
}

static ol_value *fuse_bias(ol_builder *b, const ol_node *add) {
  for (size_t side = 0; side < 2; side++) {
    const ol_node *node = open_producer(add->in[side]);
    ol_value *bias = add->in[1 - side];
    if (!node || node->op == &ol_op_column_norm || !ol_is_row_for(bias, node->out[0])) continue;
    ol_value *earlier = node->in[ol_epilogue_input(node, OL_BIAS)];
    return extend(b, node, OL_BIAS, earlier ? ol_add(b, earlier, bias) : bias, OL_NO_ATTRS);
  }
  return NULL;
}

/* The producer that comes later is preferred, since fusing delays it least. */
static ol_value *fuse_addend(ol_builder *b, const ol_node *add) {
  if (!ol_shapes_equal(&add->in[0]->type, &add->in[1]->type)) return NULL;
  size_t later = add->in[1]->id > add->in[0]->id;
  for (size_t i = 0; i < 2; i++) {
    size_t side = i == 0 ? later : 1 - later;
    const ol_node *node = open_producer(add->in[side]);
    if (node && !node->in[ol_epilogue_input(node, OL_ADDEND)]) {
      return extend(b, node, OL_ADDEND, add->in[1 - side], OL_NO_ATTRS);
    }
  }
  return NULL;
}

static ol_value *fuse_clamp(ol_builder *b, const ol_node *clamp) {
  const ol_node *node = open_producer(clamp->in[0]);
  const ol_bounds *bounds = clamp->params;
  return node ? extend(b, node, 0, NULL, OL_ATTRS(OL_BOUNDS_ATTRS(*bounds))) : NULL;
}

static ol_activation activation_of(const ol_node *node) {
  if (node->op == &ol_op_gelu) {
    const ol_attr *form = ol_attr_find(node->attrs, "approximate");
    return form && strcmp(form->string, "tanh") == 0 ? OL_GELU_TANH : OL_GELU;
  }
  if (node->op == &ol_op_sigmoid) return OL_SIGMOID;
  if (node->op == &ol_op_tanh) return OL_TANH;
  return node->op == &ol_op_hard_swish ? OL_HARD_SWISH : OL_NO_ACTIVATION;
}

static ol_value *fuse_activation(ol_builder *b, const ol_node *function) {
  ol_activation activation = activation_of(function);
  const ol_node *node = activation == OL_NO_ACTIVATION ? NULL : open_producer(function->in[0]);
  return node ? extend(b, node, 0, NULL, OL_ATTRS(OL_INT("activation", activation))) : NULL;
}

static ol_value *fuse_gate(ol_builder *b, const ol_node *clamp_grad) {
  const ol_node *node = open_producer(clamp_grad->in[0]);
  if (!node || !ol_shapes_equal(&node->out[0]->type, &clamp_grad->in[1]->type)) return NULL;
  const ol_bounds *bounds = clamp_grad->params;
  return extend(b, node, OL_GATE, clamp_grad->in[1],
                OL_ATTRS(OL_FLOAT("gate_min", bounds->min), OL_FLOAT("gate_max", bounds->max)));
}

/* Max pooling passes gradient only to inputs that equal its output, so the output can be the gate,
 * and it is the smaller tensor. */
static ol_value *gate_before_pooling(ol_builder *b, const ol_node *clamp_grad) {
  const ol_node *pool_grad = ol_sole_producer_if(clamp_grad->in[0], &ol_op_pool_grad);
  if (!pool_grad || pool_grad->in[1] != clamp_grad->in[1]) return NULL;
  if (((const ol_pooling_params *)pool_grad->params)->kind != OL_POOL_MAX) return NULL;
  ol_value *dy =
      ol_emit_copy(b, clamp_grad, OL_IN(pool_grad->in[0], pool_grad->in[2]), OL_NO_ATTRS);
  return ol_emit_copy(b, pool_grad, OL_IN(dy, pool_grad->in[1], pool_grad->in[2]), OL_NO_ATTRS);
}

/* BatchNorm's gradient can tell from x alone where the clamp after it was active. */
static ol_value *gate_in_batch_norm(ol_builder *b, const ol_node *norm_grad) {
  const ol_node *clamp_grad = ol_sole_producer_if(norm_grad->in[0], &ol_op_clamp_grad);
  const ol_node *norm = clamp_grad ? ol_producer_if(clamp_grad->in[1], &ol_op_column_norm) : NULL;
  if (!norm || ol_bounded(*(const ol_bounds *)norm_grad->params)) return NULL;
  if (norm->in[ol_epilogue_input(norm, OL_ADDEND)]) return NULL;
  for (size_t i = OL_NORM_X; i <= OL_NORM_GAMMA; i++) {
    if (norm->in[i] != norm_grad->in[1 + i]) return NULL;
  }
  const ol_bounds *bounds = clamp_grad->params;
  const ol_epilogue_params *forward = norm->params;
  if (forward->bounds.min != bounds->min || forward->bounds.max != bounds->max) return NULL;

  ol_value **inputs = ol_copy_inputs(b, norm_grad);
  if (!inputs) return NULL;
  inputs[0] = clamp_grad->in[0];
  inputs[1 + OL_NORM_BETA] = norm->in[OL_NORM_BETA];
  ol_value *outputs[3];
  ol_emit_like(b, norm_grad->op, norm_grad->opset, norm_grad,
               (ol_values){inputs, norm_grad->input_count}, OL_ATTRS(OL_BOUNDS_ATTRS(*bounds)),
               outputs);
  for (size_t i = 1; !b->status && i < OL_COUNT(outputs); i++)
    ol_replace(norm_grad->out[i], outputs[i]);
  return outputs[0];
}

const ol_rule ol_fusion_rules[] = {
    {"fuse-bias", OL_STAGE_FUSE, &ol_op_add, fuse_bias},
    {"fuse-addend", OL_STAGE_FUSE, &ol_op_add, fuse_addend},
    {"fuse-activation", OL_STAGE_FUSE, &ol_op_clamp, fuse_clamp},
    {"fuse-activation", OL_STAGE_FUSE, NULL, fuse_activation},
    {"fuse-gate", OL_STAGE_FUSE, &ol_op_clamp_grad, gate_before_pooling},
    {"fuse-gate", OL_STAGE_FUSE, &ol_op_column_norm_grad, gate_in_batch_norm},
    {"fuse-gate", OL_STAGE_FINISH, &ol_op_clamp_grad, fuse_gate},
    {0},
};
