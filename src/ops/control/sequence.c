/* Sequences and optionals. An optional that is present is just its value, and one that is absent
 * has the type ORLOP_NONE, so whether it is there is known when a stage is built. */
#include <inttypes.h>

#include "ops/control/pieces.h"

static void optional_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = node->in[0] ? node->in[0] : ol_emit_data(b, &OL_NONE_TYPE, NULL);
}

static bool is_present(const ol_value *value) {
  return value && value->type.dtype != ORLOP_NONE;
}

static void has_element_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ol_scalar(b, ORLOP_BOOL, is_present(node->in[0]));
}

static void get_element_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = is_present(node->in[0]) ? node->in[0]
                                   : ol_builder_fail(b, OL_BAD_INPUT("the optional is empty"));
}

const ol_op ol_op_optional = {
    .name = "Optional",
    .since = 15,
    .inputs = OL_INPUTS({"input", OL_ANY_TYPE, OL_OPTIONAL}),
    .expand = optional_expand,
};

const ol_op ol_op_optional_has_element = {
    .name = "OptionalHasElement",
    .since = 15,
    .inputs = OL_INPUTS({"input", OL_ANY_TYPE, OL_OPTIONAL}),
    .expand = has_element_expand,
};

const ol_op ol_op_optional_get_element = {
    .name = "OptionalGetElement",
    .since = 15,
    .inputs = OL_INPUTS({"input", OL_ANY_TYPE}),
    .expand = get_element_expand,
};

static ol_status sequence_types(ol_infer *c) {
  c->out[0] = (ol_type){ORLOP_SEQUENCE, 1, {OL_UNKNOWN}};
  return NULL;
}

static size_t length_of(const ol_tensor *sequence) {
  return (size_t)sequence->type.dims[0];
}

static ol_status construct_evaluate(ol_call *c) {
  return ol_tensor_from_items(ORLOP_SEQUENCE, c->in, c->input_count, &c->out[0]);
}

const ol_op ol_op_sequence_empty = {
    .name = "SequenceEmpty",
    .since = 11,
    .types = sequence_types,
    .evaluate = construct_evaluate,
};

const ol_op ol_op_sequence_construct = {
    .name = "SequenceConstruct",
    .since = 11,
    .inputs = OL_INPUTS({"inputs", OL_TENSOR_TYPES, OL_VARIADIC}),
    .types = sequence_types,
    .evaluate = construct_evaluate,
};

static void length_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ol_unary(b, &ol_op_size, node->in[0]);
}

const ol_op ol_op_sequence_length = {
    .name = "SequenceLength",
    .since = 11,
    .inputs = OL_INPUTS({"input_sequence", OL_SEQUENCE_TYPE}),
    .expand = length_expand,
};

/* The place that `given` names, which is below `end`; by default, the last such place. */
static ol_status read_position(const ol_tensor *given, size_t length, size_t end,
                               size_t *position) {
  int64_t value = (int64_t)end - 1;
  if (given) OL_TRY(ol_read_single("position", given, &value));
  int64_t from_front = value < 0 ? value + (int64_t)length : value;
  *position = (size_t)from_front;
  if (from_front >= 0 && *position < end) return NULL;
  return OL_BAD_INPUT("position %" PRId64 " is out of range for a sequence of %zu", value, length);
}

static ol_status at_evaluate(ol_call *c) {
  size_t position;
  OL_TRY(read_position(c->in[1], length_of(c->in[0]), length_of(c->in[0]), &position));
  c->out[0] = ol_tensor_retain(ol_tensor_items(c->in[0])[position]);
  return NULL;
}

const ol_op ol_op_sequence_at = {
    .name = "SequenceAt",
    .since = 11,
    .inputs = OL_INPUTS({"input_sequence", OL_SEQUENCE_TYPE}, {"position", OL_INDEX_TYPES}),
    .types = ol_types_unknown,
    .evaluate = at_evaluate,
};

/* The sequence with `inserted` put at `position`, or if that is NULL, without the item there. */
static ol_status splice(ol_call *c, size_t position, ol_tensor *inserted) {
  ol_tensor *const *items = ol_tensor_items(c->in[0]);
  size_t length = length_of(c->in[0]);
  ol_tensor **result = OL_NEW(c->scratch, ol_tensor *, length + 1);
  if (!result) return ol_out_of_memory();
  size_t count = 0;
  for (; count < position; count++) result[count] = items[count];
  if (inserted) result[count++] = inserted;
  for (size_t i = inserted ? position : position + 1; i < length; i++) result[count++] = items[i];
  return ol_tensor_from_items(ORLOP_SEQUENCE, result, count, &c->out[0]);
}

static ol_status insert_evaluate(ol_call *c) {
  size_t length = length_of(c->in[0]);
  size_t position;
  OL_TRY(read_position(c->in[2], length, length + 1, &position));
  orlop_dtype held = length ? ol_tensor_items(c->in[0])[0]->type.dtype : c->in[1]->type.dtype;
  if (held != c->in[1]->type.dtype) {
    return OL_BAD_INPUT("the sequence holds %s, but the tensor is %s", ol_dtype_name(held),
                        ol_describe(&c->in[1]->type).text);
  }
  return splice(c, position, c->in[1]);
}

const ol_op ol_op_sequence_insert = {
    .name = "SequenceInsert",
    .since = 11,
    .inputs = OL_INPUTS({"input_sequence", OL_SEQUENCE_TYPE}, {"tensor", OL_TENSOR_TYPES},
                        {"position", OL_INDEX_TYPES, OL_OPTIONAL}),
    .types = sequence_types,
    .evaluate = insert_evaluate,
};

static ol_status erase_evaluate(ol_call *c) {
  size_t position;
  OL_TRY(read_position(c->in[1], length_of(c->in[0]), length_of(c->in[0]), &position));
  return splice(c, position, NULL);
}

const ol_op ol_op_sequence_erase = {
    .name = "SequenceErase",
    .since = 11,
    .inputs =
        OL_INPUTS({"input_sequence", OL_SEQUENCE_TYPE}, {"position", OL_INDEX_TYPES, OL_OPTIONAL}),
    .types = sequence_types,
    .evaluate = erase_evaluate,
};

typedef struct {
  int64_t axis;
  bool keeps_axis; /* the pieces have it */
} axis_params;

static void concat_parse(ol_attr_reader *reader, void *params) {
  axis_params *p = params;
  ol_attr_require(reader, "axis");
  p->axis = ol_attr_int(reader, "axis", 0);
  p->keeps_axis = !ol_attr_bool(reader, "new_axis", false);
}

static ol_status concat_evaluate(ol_call *c) {
  const axis_params *p = c->params;
  if (length_of(c->in[0]) == 0) return OL_BAD_INPUT("the sequence is empty");
  return ol_join_pieces(ol_tensor_items(c->in[0]), length_of(c->in[0]), p->axis, !p->keeps_axis,
                        &c->out[0]);
}

const ol_op ol_op_concat_from_sequence = {
    .name = "ConcatFromSequence",
    .since = 11,
    .inputs = OL_INPUTS({"input_sequence", OL_SEQUENCE_TYPE}),
    .params_size = sizeof(axis_params),
    .parse = concat_parse,
    .types = ol_types_unknown,
    .evaluate = concat_evaluate,
};

static void split_parse(ol_attr_reader *reader, void *params) {
  axis_params *p = params;
  p->axis = ol_attr_int(reader, "axis", 0);
  p->keeps_axis = ol_attr_bool(reader, "keepdims", true);
}

/* A scalar `split` is the size of every piece but the last, and a vector has each piece's. */
static ol_status cut_pieces(ol_call *c, int axis, ol_tensor_list *pieces) {
  const axis_params *p = c->params;
  const ol_tensor *split = c->in[1];
  bool listed = split && split->type.rank > 0;
  int64_t total = c->in[0]->type.dims[axis];
  int64_t done = 0;
  while (listed ? pieces->count < ol_type_count(&split->type) : done < total) {
    int64_t size =
        split ? ol_read_int(split->type.dtype, split->data, listed ? pieces->count : 0) : 1;
    if (!listed) size = OL_MIN(size, total - done);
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
  OL_TRY(ol_resolve_axis(((const axis_params *)c->params)->axis, c->in[0]->type.rank, &axis));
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
    .params_size = sizeof(axis_params),
    .parse = split_parse,
    .types = sequence_types,
    .evaluate = split_evaluate,
};
