/* Convolution and its neighbours expand into channels-last nodes between two Transposes. These
 * rules push each Transpose down the graph until it meets its inverse. */
#include "ops/common.h"
#include "ops/image/resize.h"
#include "ops/quant/linear.h"
#include "ops/reduce/reduce.h"
#include "ops/shape/transpose.h"
#include "passes/rules/rules.h"

/* The permutation that made `value`, or NULL. */
static const ol_perm *transposed_by(const ol_value *value) {
  const ol_node *transpose = ol_producer_if(value, &ol_op_transpose);
  const ol_perm *perm = transpose ? transpose->params : NULL;
  return perm && perm->rank > 0 ? perm : NULL;
}

static ol_value *permute(ol_builder *b, ol_value *x, const ol_perm *perm) {
  return ol_transpose(b, x, perm->axes, perm->rank);
}

static ol_value *merge_transposes(ol_builder *b, const ol_node *node) {
  const ol_perm *second = node->params;
  if (second->rank < 0 || node->in[0]->type.rank != second->rank) return NULL;
  ol_perm identity = ol_perm_identity(second->rank);
  if (ol_perm_equal(second, &identity)) return node->in[0];
  const ol_perm *first = transposed_by(node->in[0]);
  if (!first) return NULL;
  ol_perm both = ol_perm_compose(first, second);
  return permute(b, node->in[0]->producer->in[0], &both);
}

static int long_axes(const ol_type *type) {
  int count = 0;
  for (int i = 0; i < type->rank; i++) count += type->dims[i] != 1;
  return count;
}

/* The Expand that made `value`, if it can as well expand along the axes of a permutation. */
static const ol_node *expansion_of(const ol_value *value, const ol_perm *perm) {
  const ol_node *expand = ol_sole_producer_if(value, &ol_op_expand);
  if (!expand || value->is_constant || value->type.rank != perm->rank) return NULL;
  const ol_type *sizes = &expand->in[1]->type;
  return sizes->rank == 1 && sizes->dims[0] == perm->rank ? expand : NULL;
}

/* The permutation of the node's main input, if the others can follow it at no cost: constants,
 * expansions, single numbers and vectors. A vector cannot lead another, since the two would pass
 * the Transpose back and forth for ever. */
static const ol_perm *shared_perm(const ol_node *node) {
  const ol_perm *shared = NULL;
  int rank = node->out[0]->type.rank;
  int most_long_axes = 0; /* that a follower may have */
  for (size_t i = 0; most_long_axes == 0 && i < node->input_count; i++) {
    const ol_perm *perm = transposed_by(node->in[i]);
    if (!perm || perm->rank != rank || node->in[i]->is_constant) continue;
    most_long_axes = long_axes(&node->in[i]->type) > 1;
    if (!shared || most_long_axes) shared = perm;
  }
  for (size_t i = 0; shared && i < node->input_count; i++) {
    const ol_value *input = node->in[i];
    if (!input) continue;
    if (input->type.rank < 0 || !ol_dtype_in(input->type.dtype, OL_PLAIN_TYPES)) return NULL;
    const ol_perm *perm = transposed_by(input);
    bool follows =
        perm ? ol_perm_equal(perm, shared) : most_long_axes && expansion_of(input, shared);
    if (!follows && !input->is_constant && long_axes(&input->type) > most_long_axes) return NULL;
  }
  return shared;
}

/* What gives `value` when it is broadcast to the permutation's rank and transposed. */
static ol_value *before_transpose(ol_builder *b, ol_value *value, const ol_perm *perm) {
  const ol_perm *own = transposed_by(value);
  if (own && ol_perm_equal(own, perm)) return value->producer->in[0];
  if (!value || long_axes(&value->type) == 0) return value;
  ol_perm inverse = ol_perm_inverse(perm);
  const ol_node *expand = expansion_of(value, perm);
  if (expand) {
    ol_value *order = ol_int_vector(b, inverse.axes, (size_t)inverse.rank);
    ol_value *sizes = ol_binary(b, &ol_op_gather, expand->in[1], order);
    return ol_emit_copy(b, expand, OL_IN(before_transpose(b, expand->in[0], perm), sizes),
                        OL_NO_ATTRS);
  }
  int missing = perm->rank - value->type.rank;
  if (missing) {
    ol_value *front = ol_int_vector(b, ol_perm_identity(missing).axes, (size_t)missing);
    value = ol_binary(b, &ol_op_unsqueeze, value, front);
  }
  return permute(b, value, &inverse);
}

static ol_value *sink(ol_builder *b, const ol_node *node, const ol_perm *perm, ol_attrs changes) {
  ol_value **inputs = ol_copy_inputs(b, node);
  if (!inputs) return NULL;
  for (size_t i = 0; i < node->input_count; i++) inputs[i] = before_transpose(b, inputs[i], perm);
  return permute(b, ol_emit_copy(b, node, (ol_values){inputs, node->input_count}, changes), perm);
}

static ol_value *sink_through_elementwise(ol_builder *b, const ol_node *node) {
  unsigned flags = node->op->flags;
  if (!(flags & OL_ELEMENTWISE) || (flags & OL_RANDOM) || node->output_count != 1) return NULL;
  const ol_perm *perm = shared_perm(node);
  if (!perm || !ol_dtype_in(node->out[0]->type.dtype, OL_PLAIN_TYPES)) return NULL;
  return sink(b, node, perm, OL_NO_ATTRS);
}

/* Where a model spells its backward pass out, a gradient may arrive in ONNX's layout. It changes
 * to the activation's here, once, since all that it meets further back has that layout too. */
static ol_value *sink_through_gate(ol_builder *b, const ol_node *clamp_grad) {
  const ol_value *y = clamp_grad->in[1];
  const ol_perm *perm = transposed_by(y);
  if (!perm || y->is_constant || long_axes(&y->type) < 2 || transposed_by(clamp_grad->in[0]))
    return NULL;
  return sink(b, clamp_grad, perm, OL_NO_ATTRS);
}

static ol_value *sink_through_concat(ol_builder *b, const ol_node *node) {
  const ol_perm *perm = shared_perm(node);
  const ol_attr *axis = ol_attr_find(node->attrs, "axis");
  if (!perm || !axis) return NULL;
  int64_t moved = perm->axes[axis->i < 0 ? axis->i + perm->rank : axis->i];
  return sink(b, node, perm, OL_ATTRS(OL_INT("axis", moved)));
}

/* The scale and zero point stay as they are, unless they come in blocks. */
static ol_value *sink_through_quantization(ol_builder *b, const ol_node *node) {
  const ol_perm *perm = transposed_by(node->in[0]);
  const ol_quantization *p = node->params;
  if (!perm || node->in[0]->is_constant || p->block_size) return NULL;
  if (!ol_dtype_in(node->out[0]->type.dtype, OL_PLAIN_TYPES)) return NULL;
  int64_t axis = p->axis < 0 ? p->axis + perm->rank : p->axis;
  int64_t moved = axis >= 0 && axis < perm->rank ? perm->axes[axis] : p->axis;
  ol_values inputs = OL_IN(node->in[0]->producer->in[0], node->in[1], node->in[2]);
  return permute(b, ol_emit_copy(b, node, inputs, OL_ATTRS(OL_INT("axis", moved))), perm);
}

/* The scales and sizes keep their order, and the attribute 'axes' says where they now apply. */
static ol_value *sink_through_resize(ol_builder *b, const ol_node *node) {
  const ol_perm *perm = transposed_by(node->in[0]);
  if (!perm || node->in[0]->type.rank != perm->rank) return NULL;
  ol_value **inputs = ol_copy_inputs(b, node);
  if (!inputs) return NULL;
  ol_int_list axes = ((const ol_resize_params *)node->params)->axes;
  ol_perm moved = *perm;
  if (axes.count) moved.rank = (int)axes.count;
  for (size_t i = 0; i < axes.count; i++)
    moved.axes[i] = perm->axes[(axes.items[i] + perm->rank) % perm->rank];
  inputs[0] = inputs[0]->producer->in[0];
  ol_attrs changes = OL_ATTRS(OL_INTS("axes", moved.axes, moved.rank));
  return permute(b, ol_emit_copy(b, node, (ol_values){inputs, node->input_count}, changes), perm);
}

static ol_value *sink_through_dynamic_quantization(ol_builder *b, const ol_node *node) {
  const ol_perm *perm = transposed_by(node->in[0]);
  if (!perm) return NULL;
  ol_value *outputs[3];
  ol_emit_like(b, node->op, node->opset, node, OL_IN(node->in[0]->producer->in[0]), OL_NO_ATTRS,
               outputs);
  for (size_t i = 1; !b->status && i < OL_COUNT(outputs); i++) {
    if (node->out[i]) ol_replace(node->out[i], outputs[i]);
  }
  return permute(b, outputs[0], perm);
}

static ol_value *sink_through_reduction(ol_builder *b, const ol_node *node) {
  const ol_perm *perm = node->input_count ? transposed_by(node->in[0]) : NULL;
  ol_reduction reduction;
  if (!perm || !ol_known_reduction(node, &reduction) || !reduction.axes) return NULL;
  int64_t inner_axes[OL_MAX_RANK];
  int64_t outer_axes[OL_MAX_RANK];
  size_t count = 0;
  for (int i = 0; i < perm->rank; i++) {
    if (!(reduction.axes & OL_BIT(i))) continue;
    inner_axes[count] = perm->axes[i];
    outer_axes[count++] = i;
  }
  ol_value *source = node->in[0]->producer->in[0];
  ol_value *reduced =
      permute(b, ol_binary(b, node->op, source, ol_int_vector(b, inner_axes, count)), perm);
  if (reduction.keep_dims) return reduced;
  return ol_binary(b, &ol_op_squeeze, reduced, ol_int_vector(b, outer_axes, count));
}

const ol_rule ol_layout_rules[] = {
    {"merge-transposes", OL_STAGE_SIMPLIFY, &ol_op_transpose, merge_transposes},
    {"sink-transposes", OL_STAGE_SIMPLIFY, NULL, sink_through_elementwise},
    {"sink-transposes", OL_STAGE_SIMPLIFY, &ol_op_clamp_grad, sink_through_gate},
    {"sink-transposes", OL_STAGE_SIMPLIFY, &ol_op_concat, sink_through_concat},
    {"sink-transposes", OL_STAGE_SIMPLIFY, &ol_op_quantize_linear, sink_through_quantization},
    {"sink-transposes", OL_STAGE_SIMPLIFY, &ol_op_dequantize_linear, sink_through_quantization},
    {"sink-transposes", OL_STAGE_SIMPLIFY, &ol_op_resize, sink_through_resize},
    {"sink-transposes", OL_STAGE_SIMPLIFY, &ol_op_dynamic_quantize_linear,
     sink_through_dynamic_quantization},
    {"sink-transposes", OL_STAGE_SIMPLIFY, NULL, sink_through_reduction},
    {0},
};
