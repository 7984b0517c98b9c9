/* The life of an OrtValue, and what can be asked of every kind. */
#include "base/memory.h"
#include "compat/values/layout.h"

static ol_ort_nesting nesting_of(const ol_tensor *tensor) {
  switch (tensor->type.dtype) {
    case ORLOP_NONE:
      return (ol_ort_nesting){.kind = ONNX_TYPE_UNKNOWN};
    case ORLOP_MAP: {
      ol_tensor *const *halves = ol_tensor_items(tensor);
      return (ol_ort_nesting){ONNX_TYPE_MAP, halves[0]->type.dtype, halves[1]->type.dtype};
    }
    case ORLOP_SEQUENCE: {
      ol_ort_nesting nesting = {0};
      if (ol_type_count(&tensor->type)) nesting = nesting_of(ol_tensor_items(tensor)[0]);
      nesting.kind = ONNX_TYPE_SEQUENCE;
      return nesting;
    }
    default:
      return (ol_ort_nesting){.kind = ONNX_TYPE_TENSOR, .element = tensor->type.dtype};
  }
}

static void drop_content(OrtValue *value) {
  for (size_t i = 0; value->blocks && i < ol_ort_count(value); i++) ol_free(value->blocks[i]);
  for (size_t i = 0; value->items && i < ol_ort_count(value); i++)
    ol_ort_value_release(value->items[i]);
  ol_free((void *)value->blocks);
  ol_free(value->strings);
  ol_free((void *)value->items);
  ol_tensor_release(value->tensor);
  value->blocks = NULL;
  value->strings = NULL;
  value->items = NULL;
}

void ol_ort_value_replace(OrtValue *value, ol_tensor *tensor) {
  ol_tensor_retain(tensor);
  drop_content(value);
  value->tensor = tensor;
  value->nesting = nesting_of(tensor);
  value->data = ol_ort_count(value) ? tensor->data : NULL;
}

ol_status ol_ort_value_wrap(ol_tensor *tensor, OrtValue **value) {
  *value = ol_alloc(1, sizeof **value);
  if (!*value) return ol_out_of_memory();
  atomic_init(&(*value)->references, 1);
  ol_ort_value_replace(*value, tensor);
  return NULL;
}

ol_status ol_ort_value_take(ol_tensor *tensor, OrtValue **value) {
  ol_status status = ol_ort_value_wrap(tensor, value);
  ol_tensor_release(tensor);
  return status;
}

ol_status ol_ort_value_create(const ol_type *type, OrtValue **value) {
  *value = NULL;
  ol_buffer *buffer;
  OL_TRY(ol_buffer_create_zeroed(ol_type_size(type), &buffer));
  ol_tensor *tensor;
  ol_status status = ol_tensor_view(type, buffer, buffer->data, &tensor);
  ol_buffer_release(buffer);
  return status ? status : ol_ort_value_take(tensor, value);
}

ol_status ol_ort_value_from_data(const ol_type *type, const void *data, OrtValue **value) {
  ol_tensor *copy;
  OL_TRY(ol_tensor_from_data(type, data, &copy));
  return ol_ort_value_take(copy, value);
}

OrtValue *ol_ort_value_retain(const OrtValue *value) {
  OrtValue *retained = (OrtValue *)value;
  atomic_fetch_add(&retained->references, 1);
  return retained;
}

void ol_ort_value_release(OrtValue *value) {
  if (!value || atomic_fetch_sub(&value->references, 1) != 1) return;
  drop_content(value);
  ol_ort_memory_release(value->memory);
  ol_free(value);
}

static ol_status gather_items(const OrtValue *value, ol_tensor **sequence) {
  size_t count = ol_ort_count(value);
  ol_tensor **items = (ol_tensor **)ol_alloc(count, sizeof(ol_tensor *));
  if (!items) return ol_out_of_memory();
  ol_status status = NULL;
  for (size_t i = 0; !status && i < count; i++)
    status = ol_ort_value_content(value->items[i], &items[i]);
  if (!status) status = ol_tensor_from_items(ORLOP_SEQUENCE, items, count, sequence);
  ol_tensors_release(items, count);
  ol_free((void *)items);
  return status;
}

ol_status ol_ort_value_content(const OrtValue *value, ol_tensor **tensor) {
  *tensor = NULL;
  if (value->items) return gather_items(value, tensor);
  const ol_type *type = &value->tensor->type;
  if (type->dtype == ORLOP_STRING) return ol_tensor_from_data(type, ol_ort_elements(value), tensor);
  return ol_tensor_aligned(value->tensor, tensor);
}

ol_status ol_ort_value_write(OrtValue *value, const void *elements) {
  const ol_type *type = &value->tensor->type;
  if (ol_type_count(type) == 0) return NULL;
  if (type->dtype != ORLOP_STRING) {
    if (elements != value->tensor->data) memmove(value->tensor->data, elements, ol_type_size(type));
    return NULL;
  }
  return ol_ort_write_strings(value, elements);
}

ol_type_name ol_ort_describe(const ol_tensor *tensor) {
  if (tensor->type.dtype == ORLOP_SEQUENCE) return (ol_type_name){"a sequence"};
  if (tensor->type.dtype == ORLOP_MAP) return (ol_type_name){"a map"};
  if (tensor->type.dtype == ORLOP_NONE) return (ol_type_name){"an absent optional"};
  return ol_describe(&tensor->type);
}

ol_status ol_ort_require_tensor(const OrtValue *value, OrtErrorCode code) {
  if (ol_dtype_valid(value->tensor->type.dtype)) return NULL;
  return ol_ort_error(code, "the value is %s, but must be a tensor",
                      ol_ort_describe(value->tensor).text);
}

static ol_status HasValue(const OrtValue *value, int *out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(value);
  *out = value->tensor->type.dtype != ORLOP_NONE;
  return NULL;
}

static ol_status IsTensor(const OrtValue *value, int *out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(value);
  *out = value->nesting.kind == ONNX_TYPE_TENSOR;
  return NULL;
}

/* No slot makes one. */
static ol_status IsSparseTensor(const OrtValue *value, int *out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(value);
  return NULL;
}

static ol_status GetValueType(const OrtValue *value, ONNXType *out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(value);
  *out = value->nesting.kind;
  return NULL;
}

static ol_status GetTypeInfo(const OrtValue *value, OrtTypeInfo **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(value);
  return value->nesting.kind == ONNX_TYPE_UNKNOWN ? NULL : ol_ort_type_info_of(value, out);
}

const ol_ort_entry ol_ort_value_slots[] = {
    OL_SLOT(HasValue),
    OL_SLOT(IsTensor),
    OL_SLOT(IsSparseTensor),
    OL_SLOT(GetValueType),
    OL_SLOT(GetTypeInfo),
    OL_SLOT_WITH(ReleaseValue, ol_ort_value_release),
    {0},
};
