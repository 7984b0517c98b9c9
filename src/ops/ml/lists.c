#include "ops/ml/lists.h"

#include <string.h>

#include "base/text.h"
#include "kernels/convert.h"

static const ol_array absent = {ORLOP_UNDEFINED, 0, NULL};

static ol_array copied(ol_attr_reader *reader, orlop_dtype dtype, size_t count, const void *data) {
  void *copy = ol_attr_alloc(reader, count, ol_dtype_size(dtype));
  if (!copy) return absent;
  if (count) memcpy(copy, data, count * ol_dtype_size(dtype));
  return (ol_array){dtype, count, copy};
}

static ol_array tensor_array(ol_attr_reader *reader, const ol_attr *attr) {
  orlop_dtype dtype = attr->tensor->type.dtype;
  if (!ol_dtype_in(dtype, OL_NUMBER_TYPES | OL_HALF_TYPES | OL_STRING_TYPE)) {
    ol_attr_reject(reader, "attribute '%s' cannot be %s", attr->name, ol_dtype_name(dtype));
    return absent;
  }
  ol_array array = {dtype, ol_type_count(&attr->tensor->type), attr->tensor->data};
  if (!ol_dtype_aligned(dtype, array.data)) array = copied(reader, dtype, array.count, array.data);
  if (!ol_dtype_in(array.dtype, OL_HALF_TYPES)) return array;

  float *widened = ol_attr_alloc(reader, array.count, sizeof(float));
  if (!widened) return absent;
  ol_convert(array.count, dtype, array.data, ORLOP_FLOAT32, widened);
  return (ol_array){ORLOP_FLOAT32, array.count, widened};
}

static ol_array read_array(ol_attr_reader *reader, const char *name) {
  const ol_attr *attr = ol_attr_find(reader->attrs, name);
  if (!attr) return absent;
  switch (attr->kind) {
    case OL_ATTR_FLOAT:
      return copied(reader, ORLOP_FLOAT32, 1, &attr->f);
    case OL_ATTR_INT:
      return copied(reader, ORLOP_INT64, 1, &attr->i);
    case OL_ATTR_STRING:
      return copied(reader, ORLOP_STRING, 1, &(ol_string){attr->string, attr->count});
    case OL_ATTR_FLOATS:
      return (ol_array){ORLOP_FLOAT32, attr->count, attr->floats};
    case OL_ATTR_INTS:
      return (ol_array){ORLOP_INT64, attr->count, attr->ints};
    case OL_ATTR_STRINGS:
      return (ol_array){ORLOP_STRING, attr->count, attr->strings};
    case OL_ATTR_TENSOR:
      return tensor_array(reader, attr);
    default:
      ol_attr_reject(reader, "attribute '%s' must hold numbers or strings", name);
      return absent;
  }
}

ol_array ol_attr_array_of(ol_attr_reader *reader, const char *name, ol_dtypes dtypes) {
  ol_array array = read_array(reader, name);
  if (!array.count) return absent;
  if (ol_dtype_in(array.dtype, dtypes)) return array;
  ol_attr_reject(reader, "attribute '%s' cannot be %s", name, ol_dtype_name(array.dtype));
  return absent;
}

ol_array ol_attr_one_array(ol_attr_reader *reader, const char *const *names) {
  ol_array found = absent;
  size_t given = 0;
  for (size_t i = 0; names[i]; i++) {
    ol_array array = read_array(reader, names[i]);
    if (array.count) found = array;
    given += array.count > 0;
  }
  if (given == 1 || reader->status) return found;
  ol_text message = {0};
  ol_text_add(&message, "it needs exactly one of the attributes");
  for (size_t i = 0; names[i]; i++) ol_text_add(&message, "%s '%s'", i ? "," : "", names[i]);
  reader->status = ol_text_to_error(&message, ORLOP_INVALID_MODEL);
  return absent;
}

void ol_attr_check_count(ol_attr_reader *reader, const char *name, size_t count, size_t expected) {
  if (count == expected) return;
  ol_attr_reject(reader, "attribute '%s' has %zu items, but must have %zu", name, count, expected);
}

ol_value *ol_emit_array(ol_builder *b, ol_array array) {
  return ol_emit_data(b, &(ol_type){array.dtype, 1, {(int64_t)array.count}}, array.data);
}
