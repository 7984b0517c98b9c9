/* Reading and writing tensors in place. */
#include <inttypes.h>

#include "compat/environment/env.h"
#include "compat/values/layout.h"

static ol_status require_numbers(const OrtValue *value, OrtErrorCode if_no_tensor) {
  OL_TRY(ol_ort_require_tensor(value, if_no_tensor));
  if (value->tensor->type.dtype != ORLOP_STRING) return NULL;
  return ol_ort_error(ORT_INVALID_ARGUMENT,
                      "a tensor of strings has no flat data: use GetStringTensorContent");
}

static ol_status GetTensorData(const OrtValue *value, void **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(value);
  OL_TRY(require_numbers(value, ol_ort_misuse_code(value)));
  *out = value->data;
  return NULL;
}

static ol_status GetTensorSizeInBytes(const OrtValue *value, size_t *size) {
  OL_REQUIRE_RESULT(size);
  OL_REQUIRE(value);
  OL_TRY(require_numbers(value, ORT_INVALID_ARGUMENT));
  *size = ol_type_size(&value->tensor->type);
  return NULL;
}

/* For a packed type it gives the byte that holds the element. */
static ol_status TensorAt(OrtValue *value, const int64_t *location, size_t rank, void **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(value);
  if (rank) OL_REQUIRE(location);
  OL_TRY(require_numbers(value, ol_ort_misuse_code(value)));
  const ol_type *type = &value->tensor->type;
  if (rank != (size_t)type->rank) {
    return ol_ort_error(ORT_INVALID_ARGUMENT, "%s takes %d indices, not %zu",
                        ol_describe(type).text, type->rank, rank);
  }
  size_t index = 0;
  for (size_t i = 0; i < rank; i++) {
    if (location[i] < 0 || location[i] >= type->dims[i]) {
      return ol_ort_error(ORT_INVALID_ARGUMENT, "index %" PRId64 " is outside axis %zu of %s",
                          location[i], i, ol_describe(type).text);
    }
    index = index * (size_t)type->dims[i] + (size_t)location[i];
  }
  *out = (char *)value->data + index * ol_dtype_bits(type->dtype) / 8;
  return NULL;
}

static ol_status GetTensorMemoryInfo(const OrtValue *value, const OrtMemoryInfo **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(value);
  OL_TRY(ol_ort_require_tensor(value, ol_ort_misuse_code(value)));
  *out = value->memory ? value->memory : ol_ort_cpu_memory();
  return NULL;
}

static ol_status GetTensorTypeAndShape(const OrtValue *value, OrtTensorTypeAndShapeInfo **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(value);
  bool is_absent = value->tensor->type.dtype == ORLOP_NONE;
  OL_TRY(ol_ort_require_tensor(value, is_absent ? ORT_INVALID_ARGUMENT : ORT_FAIL));
  return ol_ort_shape_info_create(&value->tensor->type, out);
}

static ol_status GetTensorElementTypeAndShapeDataReference(const OrtValue *value, int *element_type,
                                                           const int64_t **dims, size_t *rank) {
  OL_REQUIRE_RESULT(element_type);
  OL_REQUIRE_RESULT(dims);
  OL_REQUIRE_RESULT(rank);
  OL_REQUIRE(value);
  OL_TRY(ol_ort_require_tensor(value, ORT_INVALID_ARGUMENT));
  const ol_type *type = &value->tensor->type;
  *element_type = ol_ort_element_type(type->dtype);
  *dims = type->rank ? type->dims : NULL;
  *rank = (size_t)type->rank;
  return NULL;
}

/* Shapes may differ, as long as the elements are as many. */
static ol_status check_copy(const OrtValue *source, const OrtValue *target) {
  OL_TRY(ol_ort_require_tensor(source, ORT_INVALID_ARGUMENT));
  OL_TRY(ol_ort_require_tensor(target, ORT_INVALID_ARGUMENT));
  const ol_type *from = &source->tensor->type, *to = &target->tensor->type;
  if (from->dtype == to->dtype && ol_type_count(from) == ol_type_count(to)) return NULL;
  return ol_ort_error(ORT_INVALID_ARGUMENT, "%s does not fit %s", ol_describe(from).text,
                      ol_describe(to).text);
}

static ol_status CopyTensors(const OrtEnv *env, const OrtValue *const *sources,
                             OrtValue *const *targets, const void *stream, size_t count) {
  OL_REQUIRE(env);
  if (stream) return ol_ort_error(ORT_INVALID_ARGUMENT, "the CPU has no streams: pass NULL");
  if (count == 0) return ol_ort_error(ORT_INVALID_ARGUMENT, "there are no tensors to copy");
  OL_REQUIRE_EACH(sources, count);
  OL_REQUIRE_EACH(targets, count);
  for (size_t i = 0; i < count; i++) {
    ol_status status = check_copy(sources[i], targets[i]);
    if (status) return ol_add_context(status, "copying tensor %zu", i);
  }
  for (size_t i = 0; i < count; i++)
    OL_TRY(ol_ort_value_write(targets[i], ol_ort_elements(sources[i])));
  return NULL;
}

const ol_ort_entry ol_ort_tensor_slots[] = {
    OL_SLOT(GetTensorData),
    OL_SLOT_WITH(GetTensorMutableData, GetTensorData),
    OL_SLOT(GetTensorSizeInBytes),
    OL_SLOT(TensorAt),
    OL_SLOT(GetTensorMemoryInfo),
    OL_SLOT(GetTensorTypeAndShape),
    OL_SLOT(GetTensorElementTypeAndShapeDataReference),
    OL_SLOT(CopyTensors),
    {0},
};
