/* NonZero, and Compress, which gathers the places that it finds. */
#include "kernels/convert.h"
#include "ops/common.h"

/* A 1 for each element that is not zero or an empty string, and a 0 for the others. For complex
 * numbers, `marks` has room for twice as many. */
static void mark(const ol_tensor *x, size_t count, uint8_t *marks) {
  orlop_dtype dtype = x->type.dtype;
  if (dtype == ORLOP_STRING) {
    for (size_t i = 0; i < count; i++) marks[i] = ((const ol_string *)x->data)[i].size != 0;
  } else if (dtype == ORLOP_BOOL) {
    for (size_t i = 0; i < count; i++) marks[i] = ((const uint8_t *)x->data)[i] != 0;
  } else if (ol_dtype_in(dtype, OL_COMPLEX_TYPES)) {
    ol_convert(2 * count, dtype == ORLOP_COMPLEX64 ? ORLOP_FLOAT32 : ORLOP_FLOAT64, x->data,
               ORLOP_BOOL, marks);
    for (size_t i = 0; i < count; i++) marks[i] = marks[2 * i] | marks[2 * i + 1];
  } else {
    ol_convert(count, dtype, x->data, ORLOP_BOOL, marks);
  }
}

/* Fills the [rank, found] matrix `places`, a row of the input at a time. */
static void list_places(const ol_type *type, const uint8_t *marks, size_t found, int64_t *places) {
  const int last = type->rank - 1;
  const size_t length = (size_t)type->dims[last];
  int64_t row[OL_MAX_RANK] = {0}, *columns = places + (size_t)last * found;
  for (size_t listed = 0; listed < found; marks += length) {
    size_t first = listed;
    for (size_t i = 0; i < length && listed < found; i++) {
      columns[listed] = (int64_t)i; /* overwritten if unmarked, which saves a branch */
      listed += marks[i];
    }
    for (int axis = 0; axis < last; axis++) {
      for (size_t i = first; i < listed; i++) places[(size_t)axis * found + i] = row[axis];
    }
    for (int axis = last - 1; axis >= 0 && ++row[axis] == type->dims[axis]; axis--) row[axis] = 0;
  }
}

static ol_status non_zero_types(ol_infer *c) {
  c->out[0] = (ol_type){ORLOP_INT64, 2, {c->in[0]->rank, OL_UNKNOWN}};
  return NULL;
}

static ol_status non_zero_evaluate(ol_call *c) {
  const ol_type *x = &c->in[0]->type;
  size_t count = ol_type_count(x), found = 0;
  uint8_t *marks =
      OL_NEW(c->scratch, uint8_t, ol_dtype_in(x->dtype, OL_COMPLEX_TYPES) ? 2 * count : count);
  if (!marks) return ol_out_of_memory();
  if (count) mark(c->in[0], count, marks);
  for (size_t i = 0; i < count; i++) found += marks[i];
  OL_TRY(ol_tensor_create(&(ol_type){ORLOP_INT64, 2, {x->rank, (int64_t)found}}, &c->out[0]));
  if (found && x->rank) list_places(x, marks, found, c->out[0]->data);
  return NULL;
}

const ol_op ol_op_non_zero = {
    .name = "NonZero",
    .since = 9,
    .inputs = OL_INPUTS({"X", OL_NUMBER_TYPES | OL_BOOL_TYPE | OL_COMPLEX_TYPES | OL_STRING_TYPE,
                         OL_NOT_WEIGHT | OL_NO_GRADIENT}),
    .types = non_zero_types,
    .evaluate = non_zero_evaluate,
};

static void compress_parse(ol_attr_reader *reader, void *params) {
  *(int64_t *)params = ol_attr_int(reader, "axis", 0);
}

static void compress_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const int64_t *axis = node->params, all = -1;
  ol_value *x = node->in[0], *condition = node->in[1];
  ol_builder_fail(b, ol_check_vector("condition", &condition->type, OL_UNKNOWN));
  if (!ol_attr_find(node->attrs, "axis")) x = ol_reshape(b, x, &all, 1);
  ol_value *places = ol_reshape(b, ol_unary(b, &ol_op_non_zero, condition), &all, 1);
  out[0] = ol_emit(b, &ol_op_gather, OL_IN(x, places), OL_ATTRS(OL_INT("axis", *axis)));
}

const ol_op ol_op_compress = {
    .name = "Compress",
    .since = 9,
    .inputs = OL_INPUTS({"input", OL_PLAIN_TYPES}, {"condition", OL_BOOL_TYPE}),
    .params_size = sizeof(int64_t),
    .parse = compress_parse,
    .expand = compress_expand,
};
