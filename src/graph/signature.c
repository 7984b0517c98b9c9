#include "graph/signature.h"

#include "base/text.h"

#define MALFORMED(...) ol_because(OL_BREAKS_SCHEMA, ol_error(ORLOP_INVALID_MODEL, __VA_ARGS__))

static ol_status unsupported_type(const ol_input *declared, orlop_dtype dtype) {
  ol_text message = {0};
  ol_text_add(&message, "input '%s' is %s, but Orlop supports", declared->name,
              ol_dtype_name(dtype));
  const char *separator = " ";
  for (int other = ORLOP_UNDEFINED + 1; other < OL_DTYPE_COUNT; other++) {
    if (!ol_dtype_in((orlop_dtype)other, declared->dtypes)) continue;
    ol_text_add(&message, "%s%s", separator, ol_dtype_name((orlop_dtype)other));
    separator = ", ";
  }
  ol_text_add(&message, " there");
  return ol_text_to_error(&message, ORLOP_UNSUPPORTED);
}

static ol_status check_input(const ol_op *op, ol_value *const *inputs, size_t index) {
  const ol_input *declared = ol_op_input(op, index);
  orlop_dtype dtype = inputs[index]->type.dtype;
  bool like_another = declared->dtypes & OL_LIKE_BIT;
  if (!like_another && !ol_dtype_in(dtype, declared->dtypes)) {
    return unsupported_type(declared, dtype);
  }

  if (declared->flags & OL_MIXED) return NULL;

  /* The repeats of a variadic input have the type of its first. */
  size_t other = like_another ? (size_t)(declared->dtypes & ~OL_LIKE_BIT)
                              : OL_MIN(index, op->inputs.count - 1);
  orlop_dtype expected = inputs[other] ? inputs[other]->type.dtype : dtype;
  if (dtype == expected) return NULL;
  return ol_error(ORLOP_INVALID_MODEL, "input %zu ('%s') is %s, but input %zu ('%s') is %s", index,
                  declared->name, ol_dtype_name(dtype), other, ol_op_input(op, other)->name,
                  ol_dtype_name(expected));
}

ol_status ol_check_signature(const ol_op *op, ol_value *const *inputs, size_t input_count,
                             size_t output_count) {
  bool variadic = op->inputs.count && (ol_op_input(op, SIZE_MAX)->flags & OL_VARIADIC);
  if (!variadic && input_count > op->inputs.count) {
    return MALFORMED("it has %zu inputs, but takes at most %zu", input_count, op->inputs.count);
  }
  if (output_count == 0) return MALFORMED("it has no output");
  if (!(op->flags & OL_VARIADIC_OUTPUTS) && output_count > op->extra_outputs + 1) {
    return MALFORMED("it has %zu outputs, but gives at most %zu", output_count,
                     op->extra_outputs + 1);
  }
  for (size_t i = 0; i < OL_MAX(input_count, op->inputs.count); i++) {
    if (i < input_count && inputs[i]) {
      OL_TRY(check_input(op, inputs, i));
    } else if (!(ol_op_input(op, i)->flags & OL_OPTIONAL)) {
      return MALFORMED("input '%s' is missing", ol_op_input(op, i)->name);
    }
  }
  return NULL;
}
