#include "ops/gradients.h"

#include "ops/common.h"
#include "ops/gradient_tensors.h"

static ol_status sequence_gradient_types(ol_infer *c) {
  c->out[0] = *c->in[0];
  return NULL;
}

static ol_status zeros_evaluate(ol_call *c) {
  return ol_create_zero_gradient(&c->in[0]->type, &c->out[0]);
}

static const ol_op sequence_zeros = {
    .name = "SequenceZeros",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"like", OL_SEQUENCE_TYPE, OL_SHAPE_ONLY}),
    .types = sequence_gradient_types,
    .evaluate = zeros_evaluate,
};

ol_value *ol_zero_gradient(ol_builder *b, ol_value *like) {
  if (like->type.dtype == ORLOP_SEQUENCE) return ol_unary(b, &sequence_zeros, like);
  return ol_expand_like(b, ol_scalar(b, ol_gradient_dtype(like->type.dtype), 0), like);
}

static ol_status sum_evaluate(ol_call *c) {
  c->out[0] = ol_tensor_retain(c->in[0]);
  return ol_accumulate_gradient(&c->out[0], c->in[1]);
}

static const ol_op sequence_sum = {
    .name = "SequenceSum",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_SEQUENCE_TYPE}, {"y", OL_SEQUENCE_TYPE}),
    .types = sequence_gradient_types,
    .evaluate = sum_evaluate,
};

ol_value *ol_add_gradients(ol_builder *b, ol_value *x, ol_value *y) {
  return x->type.dtype == ORLOP_SEQUENCE ? ol_binary(b, &sequence_sum, x, y) : ol_add(b, x, y);
}

static ol_status complete_evaluate(ol_call *c) {
  return ol_complete_gradient(c->in[1], c->in[0], &c->out[0]);
}

static const ol_op complete_sequence = {
    .name = "CompleteSequence",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"value", OL_SEQUENCE_TYPE}, {"gradient", OL_ANY_TYPE}),
    .types = sequence_gradient_types,
    .evaluate = complete_evaluate,
};

ol_value *ol_public_gradient(ol_builder *b, ol_value *gradient, ol_value *value) {
  if (value->type.dtype != ORLOP_SEQUENCE) return gradient;
  return ol_binary(b, &complete_sequence, value, gradient);
}

void ol_emit_input_gradients(ol_builder *b, ol_grad *g, const ol_op *op, ol_values inputs) {
  ol_node like = {.attrs = g->node->attrs, .output_count = g->node->input_count};
  like.out = ol_builder_alloc(b, like.output_count, sizeof(ol_value *));
  for (size_t i = 0; like.out && i < like.output_count; i++)
    like.out[i] = g->wanted[i] ? g->in[i] : NULL;
  ol_emit_like(b, op, g->node->opset, &like, inputs, OL_NO_ATTRS, g->d_in);
}
