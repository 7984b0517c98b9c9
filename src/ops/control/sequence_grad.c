/* The gradients of the sequence operators. Most only move references to the items' gradients. The
 * first input of each is the gradient of the forward node's output. */
#include "ops/control/sequence.h"
#include "ops/gradient_tensors.h"

#define POSITION {"position", OL_INDEX_TYPES, OL_OPTIONAL}

static ol_status construct_types(ol_infer *c) {
  for (size_t i = 0; i < c->output_count; i++) c->out[i] = ol_gradient_type(c->in[1 + i]);
  return NULL;
}

static ol_status construct_evaluate(ol_call *c) {
  for (size_t i = 0; i < c->output_count; i++) {
    if (!c->node->out[i]) continue;
    OL_TRY(ol_gradient_or_zeros(ol_tensor_items(c->in[0])[i], &c->in[1 + i]->type, &c->out[i]));
  }
  return NULL;
}

static const ol_op construct_grad = {
    .name = "SequenceConstructGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"gradient", OL_SEQUENCE_TYPE},
                        {"inputs", OL_TENSOR_TYPES, OL_VARIADIC | OL_SHAPE_ONLY}),
    .flags = OL_VARIADIC_OUTPUTS | OL_OPTIONAL_OUTPUTS,
    .types = construct_types,
    .evaluate = construct_evaluate,
};

void ol_sequence_construct_grad(ol_builder *b, ol_grad *g) {
  size_t count = 1 + g->node->input_count;
  ol_value **in = ol_builder_alloc(b, count, sizeof(ol_value *));
  if (!in) return;
  in[0] = g->d_out[0];
  for (size_t i = 1; i < count; i++) in[i] = g->node->in[i - 1];
  ol_emit_input_gradients(b, g, &construct_grad, (ol_values){in, count});
}

static ol_status at_evaluate(ol_call *c) {
  size_t length = ol_sequence_length(c->in[1]);
  size_t position;
  OL_TRY(ol_read_position(c->in[2], length, length, &position));
  OL_TRY(ol_create_zero_gradient(&c->in[1]->type, &c->out[0]));
  return ol_accumulate_gradient(&ol_items_to_fill(c->out[0])[position], c->in[0]);
}

static const ol_op at_grad = {
    .name = "SequenceAtGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"gradient", OL_FLOAT_TYPES | OL_SEQUENCE_TYPE},
                        {"sequence", OL_SEQUENCE_TYPE, OL_SHAPE_ONLY}, POSITION),
    .types = ol_sequence_types,
    .evaluate = at_evaluate,
};

void ol_sequence_at_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_emit(b, &at_grad, OL_IN(g->d_out[0], g->in[0], g->in[1]), OL_NO_ATTRS);
}

static ol_status insert_types(ol_infer *c) {
  c->out[1] = ol_gradient_type(c->in[1]);
  return ol_sequence_types(c);
}

static ol_status insert_evaluate(ol_call *c) {
  size_t end = ol_sequence_length(c->in[0]);
  size_t position;
  OL_TRY(ol_read_position(c->in[2], end - 1, end, &position));
  if (c->node->out[0]) OL_TRY(ol_splice(c, position, NULL));
  if (!c->node->out[1]) return NULL;
  return ol_gradient_or_zeros(ol_tensor_items(c->in[0])[position], &c->in[1]->type, &c->out[1]);
}

static const ol_op insert_grad = {
    .name = "SequenceInsertGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"gradient", OL_SEQUENCE_TYPE}, {"tensor", OL_TENSOR_TYPES, OL_SHAPE_ONLY},
                        POSITION),
    .flags = OL_VARIADIC_OUTPUTS | OL_OPTIONAL_OUTPUTS,
    .types = insert_types,
    .evaluate = insert_evaluate,
};

void ol_sequence_insert_grad(ol_builder *b, ol_grad *g) {
  ol_emit_input_gradients(b, g, &insert_grad, OL_IN(g->d_out[0], g->node->in[1], g->in[2]));
}

static ol_status erase_evaluate(ol_call *c) {
  size_t length = ol_sequence_length(c->in[0]) + 1;
  size_t position;
  OL_TRY(ol_read_position(c->in[1], length, length, &position));
  ol_tensor *absent;
  OL_TRY(ol_tensor_create(&OL_NONE_TYPE, &absent));
  ol_status status = ol_splice(c, position, absent);
  ol_tensor_release(absent);
  return status;
}

static const ol_op erase_grad = {
    .name = "SequenceEraseGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"gradient", OL_SEQUENCE_TYPE}, POSITION),
    .types = ol_sequence_types,
    .evaluate = erase_evaluate,
};

void ol_sequence_erase_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_binary(b, &erase_grad, g->d_out[0], g->in[1]);
}

static ol_status concat_evaluate(ol_call *c) {
  const ol_piece_params *p = c->params;
  const ol_tensor *sequence = c->in[1];
  int axis;
  OL_TRY(ol_resolve_axis(p->axis, c->in[0]->type.rank, &axis));
  OL_TRY(ol_create_zero_gradient(&sequence->type, &c->out[0]));
  size_t done = 0;
  for (size_t i = 0; i < ol_sequence_length(sequence); i++) {
    ol_tensor **piece = &ol_items_to_fill(c->out[0])[i];
    size_t size = p->keeps_axis ? (size_t)ol_tensor_items(sequence)[i]->type.dims[axis] : 1;
    ol_tensors_release(piece, 1);
    OL_TRY(p->keeps_axis ? ol_cut_piece(c->in[0], axis, done, size, piece)
                         : ol_cut_slice(c->in[0], axis, done, piece));
    done += size;
  }
  return NULL;
}

/* The shapes of a sequence's items are among its elements, so this has to read it. */
static const ol_op concat_grad = {
    .name = "ConcatFromSequenceGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"gradient", OL_FLOAT_TYPES}, {"sequence", OL_SEQUENCE_TYPE}),
    .params_size = sizeof(ol_piece_params),
    .parse = ol_concat_from_sequence_parse,
    .types = ol_sequence_types,
    .evaluate = concat_evaluate,
};

void ol_concat_from_sequence_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_emit(b, &concat_grad, OL_IN(g->d_out[0], g->in[0]), g->node->attrs);
}

static ol_status split_types(ol_infer *c) {
  c->out[0] = ol_gradient_type(c->in[1]);
  return NULL;
}

static ol_status split_evaluate(ol_call *c) {
  const ol_type *whole = &c->in[1]->type;
  int axis;
  OL_TRY(ol_resolve_axis(((const ol_piece_params *)c->params)->axis, whole->rank, &axis));
  OL_TRY(ol_create_zero_gradient(whole, &c->out[0]));
  int64_t done = 0;
  for (size_t i = 0; i < ol_sequence_length(c->in[0]); i++) {
    const ol_tensor *piece = ol_tensor_items(c->in[0])[i];
    int64_t size = ol_piece_size(c->in[2], i, whole->dims[axis] - done);
    if (!ol_is_absent(piece))
      OL_TRY(ol_paste_piece(c->out[0], axis, (size_t)done, (size_t)size, piece));
    done += size;
  }
  return NULL;
}

static const ol_op split_grad = {
    .name = "SplitToSequenceGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"gradient", OL_SEQUENCE_TYPE}, {"input", OL_PLAIN_TYPES, OL_SHAPE_ONLY},
                        {"split", OL_INDEX_TYPES, OL_OPTIONAL}),
    .params_size = sizeof(ol_piece_params),
    .parse = ol_split_to_sequence_parse,
    .types = split_types,
    .evaluate = split_evaluate,
};

void ol_split_to_sequence_grad(ol_builder *b, ol_grad *g) {
  ol_values in = OL_IN(g->d_out[0], g->node->in[0], g->in[1]);
  g->d_in[0] = ol_emit(b, &split_grad, in, g->node->attrs);
}
