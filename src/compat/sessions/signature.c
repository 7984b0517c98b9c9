/* What a session takes and gives. */
#include "compat/environment/allocator.h"
#include "compat/providers/devices.h"
#include "compat/sessions/session.h"
#include "compat/values/type_info.h"

/* One of a model's lists of values. */
typedef struct {
  const char *noun;
  size_t (*count)(const orlop_model *model);
  const orlop_value_info *(*get)(const orlop_model *model, size_t index);
} value_list;

static const value_list inputs = {"inputs", orlop_model_input_count, orlop_model_input};
static const value_list outputs = {"outputs", orlop_model_output_count, orlop_model_output};
static const value_list overridable = {"overridable initializers", orlop_model_overridable_count,
                                       orlop_model_overridable};

static ol_status get_count(const OrtSession *session, const value_list *list, size_t *count) {
  OL_REQUIRE_RESULT(count);
  OL_REQUIRE(session);
  *count = list->count(session->model);
  return NULL;
}

static ol_status find(const OrtSession *session, const value_list *list, size_t index,
                      const orlop_value_info **value) {
  OL_REQUIRE(session);
  *value = list->get(session->model, index);
  if (*value) return NULL;
  return ol_ort_error(ORT_FAIL, "the index is %zu, but the model has %zu %s", index,
                      list->count(session->model), list->noun);
}

static ol_status get_name(const OrtSession *session, const value_list *list, size_t index,
                          OrtAllocator *allocator, char **name) {
  OL_REQUIRE_RESULT(name);
  const orlop_value_info *value = NULL;
  OL_TRY(find(session, list, index, &value));
  return ol_ort_give_string(allocator, orlop_value_name(value), name);
}

static ol_status get_type(const OrtSession *session, const value_list *list, size_t index,
                          OrtTypeInfo **type) {
  OL_REQUIRE_RESULT(type);
  const orlop_value_info *value = NULL;
  OL_TRY(find(session, list, index, &value));
  return ol_ort_type_info_create(value, type);
}

/* For an array that is to have an entry for each value. */
static ol_status check_room(const OrtSession *session, const value_list *list, const void *array,
                            size_t count) {
  OL_REQUIRE(session);
  if (count) OL_REQUIRE(array);
  if (count >= list->count(session->model)) return NULL;
  return ol_error(ORLOP_INVALID_ARGUMENT, "the array has %zu entries, but the model has %zu %s",
                  count, list->count(session->model), list->noun);
}

static ol_status get_memory(const OrtSession *session, const value_list *list,
                            const OrtMemoryInfo **memory, size_t count) {
  OL_TRY(check_room(session, list, (const void *)memory, count));
  for (size_t i = 0; i < list->count(session->model); i++) memory[i] = ol_ort_cpu_memory();
  return NULL;
}

static ol_status get_devices(const OrtSession *session, const value_list *list,
                             const OrtEpDevice **devices, size_t count) {
  OL_TRY(check_room(session, list, (const void *)devices, count));
  for (size_t i = 0; i < list->count(session->model); i++) devices[i] = ol_ort_cpu_device();
  return NULL;
}

static ol_status SessionGetInputCount(const OrtSession *session, size_t *count) {
  return get_count(session, &inputs, count);
}

static ol_status SessionGetInputName(const OrtSession *session, size_t index,
                                     OrtAllocator *allocator, char **name) {
  return get_name(session, &inputs, index, allocator, name);
}

static ol_status SessionGetInputTypeInfo(const OrtSession *session, size_t index,
                                         OrtTypeInfo **type) {
  return get_type(session, &inputs, index, type);
}

static ol_status SessionGetMemoryInfoForInputs(const OrtSession *session,
                                               const OrtMemoryInfo **memory, size_t count) {
  return get_memory(session, &inputs, memory, count);
}

static ol_status SessionGetEpDeviceForInputs(const OrtSession *session, const OrtEpDevice **devices,
                                             size_t count) {
  return get_devices(session, &inputs, devices, count);
}

static ol_status SessionGetOutputCount(const OrtSession *session, size_t *count) {
  return get_count(session, &outputs, count);
}

static ol_status SessionGetOutputName(const OrtSession *session, size_t index,
                                      OrtAllocator *allocator, char **name) {
  return get_name(session, &outputs, index, allocator, name);
}

static ol_status SessionGetOutputTypeInfo(const OrtSession *session, size_t index,
                                          OrtTypeInfo **type) {
  return get_type(session, &outputs, index, type);
}

static ol_status SessionGetMemoryInfoForOutputs(const OrtSession *session,
                                                const OrtMemoryInfo **memory, size_t count) {
  return get_memory(session, &outputs, memory, count);
}

static ol_status SessionGetEpDeviceForOutputs(const OrtSession *session,
                                              const OrtEpDevice **devices, size_t count) {
  return get_devices(session, &outputs, devices, count);
}

static ol_status SessionGetOverridableInitializerCount(const OrtSession *session, size_t *count) {
  return get_count(session, &overridable, count);
}

static ol_status SessionGetOverridableInitializerName(const OrtSession *session, size_t index,
                                                      OrtAllocator *allocator, char **name) {
  return get_name(session, &overridable, index, allocator, name);
}

static ol_status SessionGetOverridableInitializerTypeInfo(const OrtSession *session, size_t index,
                                                          OrtTypeInfo **type) {
  return get_type(session, &overridable, index, type);
}

const ol_ort_entry ol_ort_signature_slots[] = {
    OL_SLOT(SessionGetInputCount),
    OL_SLOT(SessionGetInputName),
    OL_SLOT(SessionGetInputTypeInfo),
    OL_SLOT(SessionGetMemoryInfoForInputs),
    OL_SLOT(SessionGetEpDeviceForInputs),
    OL_SLOT(SessionGetOutputCount),
    OL_SLOT(SessionGetOutputName),
    OL_SLOT(SessionGetOutputTypeInfo),
    OL_SLOT(SessionGetMemoryInfoForOutputs),
    OL_SLOT(SessionGetEpDeviceForOutputs),
    OL_SLOT(SessionGetOverridableInitializerCount),
    OL_SLOT(SessionGetOverridableInitializerName),
    OL_SLOT(SessionGetOverridableInitializerTypeInfo),
    {0},
};
