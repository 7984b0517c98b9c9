/* The operators that make, read and edit sequences of tensors. */
#include "ops/control/sequence.h"

#include <inttypes.h>

#include "base/ceiling.h"

ol_status ol_sequence_types(ol_infer *c) {
  c->out[0] = (ol_type){ORLOP_SEQUENCE, 1, {OL_UNKNOWN}};
  return NULL;
}

static ol_status construct_evaluate(ol_call *c) {
  return ol_tensor_from_items(ORLOP_SEQUENCE, c->in, c->input_count, &c->out[0]);
}

const ol_op ol_op_sequence_empty = {
    .name = "SequenceEmpty",
    .since = 11,
    .types = ol_sequence_types,
    .evaluate = construct_evaluate,
};

const ol_op ol_op_sequence_construct = {
    .name = "SequenceConstruct",
    .since = 11,
    .inputs = OL_INPUTS({"inputs", OL_TENSOR_TYPES, OL_VARIADIC}),
    .types = ol_sequence_types,
    .evaluate = construct_evaluate,
    .grad = ol_sequence_construct_grad,
};

static void length_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ol_unary(b, &ol_op_size, node->in[0]);
}

const ol_op ol_op_sequence_length = {
    .name = "SequenceLength",
    .since = 11,
    .inputs = OL_INPUTS({"input_sequence", OL_SEQUENCE_TYPE, OL_SHAPE_ONLY}),
    .expand = length_expand,
};

ol_status ol_read_position(const ol_tensor *given, size_t length, size_t end, size_t *position) {
  int64_t value = (int64_t)end - 1;
  if (given) OL_TRY(ol_read_single("position", given, &value));
  int64_t from_front = value < 0 ? value + (int64_t)length : value;
  *position = (size_t)from_front;
  if (from_front >= 0 && *position < end) return NULL;
  return OL_BAD_INPUT("position %" PRId64 " is out of range for a sequence of %zu", value, length);
}

static ol_status at_evaluate(ol_call *c) {
  size_t position;
  OL_TRY(ol_read_position(c->in[1], ol_sequence_length(c->in[0]), ol_sequence_length(c->in[0]),
                          &position));
  c->out[0] = ol_tensor_retain(ol_tensor_items(c->in[0])[position]);
  return NULL;
}

const ol_op ol_op_sequence_at = {
    .name = "SequenceAt",
    .since = 11,
    .inputs = OL_INPUTS({"input_sequence", OL_SEQUENCE_TYPE}, {"position", OL_INDEX_TYPES}),
    .types = ol_types_unknown,
    .evaluate = at_evaluate,
    .grad = ol_sequence_at_grad,
};

ol_status ol_splice(ol_call *c, size_t position, ol_tensor *inserted) {
  ol_tensor *const *items = ol_tensor_items(c->in[0]);
  size_t length = ol_sequence_length(c->in[0]);
  ol_tensor **result = OL_NEW(c->scratch, ol_tensor *, length + 1);
  if (!result) return ol_out_of_memory();
  size_t count = 0;
  for (; count < position; count++) result[count] = items[count];
  if (inserted) result[count++] = inserted;
  for (size_t i = inserted ? position : position + 1; i < length; i++) result[count++] = items[i];
  return ol_tensor_from_items(ORLOP_SEQUENCE, result, count, &c->out[0]);
}

static ol_status insert_evaluate(ol_call *c) {
  size_t length = ol_sequence_length(c->in[0]);
  size_t position;
  OL_TRY(ol_read_position(c->in[2], length, length + 1, &position));
  orlop_dtype held = length ? ol_tensor_items(c->in[0])[0]->type.dtype : c->in[1]->type.dtype;
  if (held != c->in[1]->type.dtype) {
    return OL_BAD_INPUT("the sequence holds %s, but the tensor is %s", ol_dtype_name(held),
                        ol_describe(&c->in[1]->type).text);
  }
  return ol_splice(c, position, c->in[1]);
}

const ol_op ol_op_sequence_insert = {
    .name = "SequenceInsert",
    .since = 11,
    .inputs = OL_INPUTS({"input_sequence", OL_SEQUENCE_TYPE}, {"tensor", OL_TENSOR_TYPES},
                        {"position", OL_INDEX_TYPES, OL_OPTIONAL}),
    .types = ol_sequence_types,
    .evaluate = insert_evaluate,
    .grad = ol_sequence_insert_grad,
};

static ol_status erase_evaluate(ol_call *c) {
  size_t position;
  OL_TRY(ol_read_position(c->in[1], ol_sequence_length(c->in[0]), ol_sequence_length(c->in[0]),
                          &position));
  return ol_splice(c, position, NULL);
}

const ol_op ol_op_sequence_erase = {
    .name = "SequenceErase",
    .since = 11,
    .inputs =
        OL_INPUTS({"input_sequence", OL_SEQUENCE_TYPE}, {"position", OL_INDEX_TYPES, OL_OPTIONAL}),
    .types = ol_sequence_types,
    .evaluate = erase_evaluate,
    .grad = ol_sequence_erase_grad,
};

void ol_concat_from_sequence_parse(ol_attr_reader *reader, void *params) {
  ol_piece_params *p = params;
  ol_attr_require(reader, "axis");
  p->axis = ol_attr_int(reader, "axis", 0);
  p->keeps_axis = !ol_attr_bool(reader, "new_axis", false);
}

static ol_status concat_evaluate(ol_call *c) {
  const ol_piece_params *p = c->params;
  if (ol_sequence_length(c->in[0]) == 0) return OL_BAD_INPUT("the sequence is empty");
  return ol_join_pieces(ol_tensor_items(c->in[0]), ol_sequence_length(c->in[0]), p->axis,
                        !p->keeps_axis, &c->out[0]);
}

const ol_op ol_op_concat_from_sequence = {
    .name = "ConcatFromSequence",
    .since = 11,
    .inputs = OL_INPUTS({"input_sequence", OL_SEQUENCE_TYPE}),
    .params_size = sizeof(ol_piece_params),
    .parse = ol_concat_from_sequence_parse,
    .types = ol_types_unknown,
    .evaluate = concat_evaluate,
    .grad = ol_concat_from_sequence_grad,
};

void ol_split_to_sequence_parse(ol_attr_reader *reader, void *params) {
  ol_piece_params *p = params;
  p->axis = ol_attr_int(reader, "axis", 0);
  p->keeps_axis = ol_attr_bool(reader, "keepdims", true);
}

int64_t ol_piece_size(const ol_tensor *split, size_t index, int64_t left) {
  if (!split) return 1;
  if (split->type.rank > 0) return ol_read_int(split->type.dtype, split->data, index);
  return OL_MIN(ol_read_int(split->type.dtype, split->data, 0), left);
}

/* Even empty pieces take memory, which would be long in running out. */
static ol_status check_piece_count(int64_t count) {
  if ((uint64_t)count <= ol_memory_ceiling() / OL_BLOCK_OVERHEAD) return NULL;
  return ol_error(ORLOP_OUT_OF_MEMORY, "out of memory for a sequence of %" PRId64 " items", count);
}

static ol_status cut_pieces(ol_call *c, int axis, ol_tensor_list *pieces) {
  const ol_piece_params *p = c->params;
  const ol_tensor *split = c->in[1];
  bool listed = split && split->type.rank > 0;
  int64_t total = c->in[0]->type.dims[axis];
  int64_t first_size = listed ? 0 : ol_piece_size(split, 0, total);
  if (first_size > 0) OL_TRY(check_piece_count(total / first_size));
  int64_t done = 0;
  while (listed ? pieces->count < ol_type_count(&split->type) : done < total) {
    int64_t size = ol_piece_size(split, pieces->count, total - done);
    if (size < (listed ? 0 : 1) || size > total - done) break;
    ol_tensor *piece = NULL;
    ol_status status = split || p->keeps_axis
                           ? ol_cut_piece(c->in[0], axis, (size_t)done, (size_t)size, &piece)
                           : ol_cut_slice(c->in[0], axis, (size_t)done, &piece);
    if (!status) status = ol_list_take(c->scratch, pieces, &piece);
    ol_tensor_release(piece);
    OL_TRY(status);
    done += size;
  }
  if (done == total && (!listed || pieces->count == ol_type_count(&split->type))) return NULL;
  return OL_BAD_INPUT("'split' does not divide an axis of %" PRId64, total);
}

static ol_status split_evaluate(ol_call *c) {
  int axis;
  OL_TRY(ol_resolve_axis(((const ol_piece_params *)c->params)->axis, c->in[0]->type.rank, &axis));
  ol_tensor_list pieces = {0};
  ol_status status = cut_pieces(c, axis, &pieces);
  if (!status)
    status = ol_tensor_from_items(ORLOP_SEQUENCE, pieces.items, pieces.count, &c->out[0]);
  ol_tensors_release(pieces.items, pieces.count);
  return status;
}

const ol_op ol_op_split_to_sequence = {
    .name = "SplitToSequence",
    .since = 11,
    .inputs = OL_INPUTS({"input", OL_PLAIN_TYPES}, {"split", OL_INDEX_TYPES, OL_OPTIONAL}),
    .params_size = sizeof(ol_piece_params),
    .parse = ol_split_to_sequence_parse,
    .types = ol_sequence_types,
    .evaluate = split_evaluate,
    .grad = ol_split_to_sequence_grad,
};
