#include "onnx/type_text.h"

#include "onnx/contents.h"
#include "onnx/fields.h"
#include "onnx/wire.h"

static void add_element_name(ol_text *text, int64_t number) {
  orlop_dtype dtype = ol_dtype_valid(number) ? (orlop_dtype)number : ORLOP_UNDEFINED;
  const char *name = dtype == ORLOP_FLOAT32      ? "float"
                     : dtype == ORLOP_FLOAT64    ? "double"
                     : dtype == ORLOP_FLOAT4E2M1 ? "float4e2m1"
                     : dtype == ORLOP_FLOAT6E2M3 ? "float6e2m3"
                     : dtype == ORLOP_FLOAT6E3M2 ? "float6e3m2"
                     : dtype == ORLOP_FLOAT8E8M0 ? "float8e8m0"
                                                 : ol_dtype_name(dtype);
  /* The other names are NumPy's without the underscore. */
  for (; *name; name++) {
    if (*name != '_') ol_text_add(text, "%c", *name);
  }
}

static void add_tensor(ol_text *text, int64_t dtype) {
  ol_text_add(text, "tensor(");
  add_element_name(text, dtype);
  ol_text_add(text, ")");
}

/* The last occurrence of a field. Its number is zero if there is none. */
static ol_fields field_of(ol_bytes message, uint32_t number) {
  ol_fields found = {0};
  for (ol_fields f = ol_fields_of(message); ol_next_numbered(&f, number);) found = f;
  return found;
}

/* Adds a TypeProto. Whatever it leaves out or garbles is an undefined tensor. */
static ol_status add_type(ol_text *text, ol_bytes type, int depth) {
  OL_TRY(ol_check_type_depth(depth));
  ol_fields sequence = field_of(type, TYPE_SEQUENCE);
  ol_fields map = field_of(type, TYPE_MAP);
  ol_fields optional = field_of(type, TYPE_OPTIONAL);
  ol_fields inner;
  if (optional.number) {
    ol_text_add(text, "optional(");
    inner = field_of(optional.payload, OPTIONAL_TYPE_ELEMENT);
  } else if (map.number) {
    ol_text_add(text, "map(");
    add_element_name(text, (int64_t)field_of(map.payload, MAP_TYPE_KEY).value);
    ol_text_add(text, ",");
    inner = field_of(map.payload, MAP_TYPE_VALUE);
  } else if (sequence.number) {
    ol_text_add(text, "seq(");
    inner = field_of(sequence.payload, SEQUENCE_TYPE_ELEMENT);
  } else {
    ol_bytes tensor = field_of(type, TYPE_TENSOR).payload;
    add_tensor(text, (int64_t)field_of(tensor, TENSOR_TYPE_DTYPE).value);
    return NULL;
  }
  OL_TRY(add_type(text, inner.payload, depth + 1));
  ol_text_add(text, ")");
  return NULL;
}

ol_status ol_add_type_text(ol_text *text, const ol_value *value) {
  orlop_dtype dtype = value->type.dtype;
  ol_bytes declared = field_of(value->declaration, VALUE_TYPE).payload;
  bool has_items = ol_dtype_in(dtype, OL_SEQUENCE_TYPE | OL_MAP_TYPE);
  if (declared.size && (has_items || value->is_optional)) return add_type(text, declared, 0);

  /* A type that was inferred does not say what the items are. */
  if (dtype == ORLOP_SEQUENCE) ol_text_add(text, "seq(tensor(undefined))");
  if (dtype == ORLOP_MAP) ol_text_add(text, "map(undefined,tensor(undefined))");
  if (!has_items) add_tensor(text, dtype);
  return NULL;
}
