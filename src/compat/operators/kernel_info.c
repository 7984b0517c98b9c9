/* OrtKernelInfo: what a kernel may ask about its node and its session. */
#include "compat/environment/allocator.h"
#include "compat/operators/kernels.h"
#include "compat/values/type_info.h"
#include "graph/nodes.h"

/* With no `out`, only tells the count. Otherwise *count says first how many items fit. */
static ol_status give_items(const void *items, size_t item_count, size_t item_size, void *out,
                            size_t *count) {
  OL_REQUIRE(count);
  size_t room = out ? *count : 0;
  *count = item_count;
  if (!out || item_count == 0) return NULL;
  if (room < item_count) {
    return ol_ort_error(ORT_INVALID_ARGUMENT, "there is room for %zu items, but %zu are needed",
                        room, item_count);
  }
  memcpy(out, items, item_count * item_size);
  return NULL;
}

static ol_status give_text(const char *text, char *out, size_t *size) {
  return give_items(text, strlen(text) + 1, 1, out, size);
}

/* ---- The node ---- */

static ol_status KernelInfo_GetNodeName(const OrtKernelInfo *info, char *out, size_t *size) {
  OL_REQUIRE(info);
  return give_text(info->node->name, out, size);
}

static ol_status KernelInfo_GetOperatorDomain(const OrtKernelInfo *info, char *out, size_t *size) {
  OL_REQUIRE(info);
  return give_text(info->node->domain, out, size);
}

static ol_status KernelInfo_GetOperatorType(const OrtKernelInfo *info, char *out, size_t *size) {
  OL_REQUIRE(info);
  return give_text(info->node->op_type, out, size);
}

static ol_status KernelInfo_GetOperatorSinceVersion(const OrtKernelInfo *info, int *version) {
  OL_REQUIRE_RESULT(version);
  OL_REQUIRE(info);
  *version = info->overload->since;
  return NULL;
}

/* ---- Inputs and outputs ---- */

static ol_status KernelInfo_GetInputCount(const OrtKernelInfo *info, size_t *count) {
  OL_REQUIRE_RESULT(count);
  OL_REQUIRE(info);
  *count = info->input_count;
  return NULL;
}

static ol_status KernelInfo_GetOutputCount(const OrtKernelInfo *info, size_t *count) {
  OL_REQUIRE_RESULT(count);
  OL_REQUIRE(info);
  *count = info->node->output_count;
  return NULL;
}

static ol_status check_input(const OrtKernelInfo *info, size_t index) {
  OL_REQUIRE(info);
  if (index < info->input_count) return NULL;
  return ol_ort_error(ORT_INVALID_ARGUMENT, "the node has no input %zu", index);
}

static ol_status check_output(const OrtKernelInfo *info, size_t index) {
  OL_REQUIRE(info);
  if (index < info->node->output_count) return NULL;
  return ol_ort_error(ORT_INVALID_ARGUMENT, "the node has no output %zu", index);
}

static ol_status KernelInfo_GetInputName(const OrtKernelInfo *info, size_t index, char *out,
                                         size_t *size) {
  OL_TRY(check_input(info, index));
  return give_text(info->in[index].name, out, size);
}

static ol_status KernelInfo_GetOutputName(const OrtKernelInfo *info, size_t index, char *out,
                                          size_t *size) {
  OL_TRY(check_output(info, index));
  return give_text(info->out[index].name, out, size);
}

static ol_status give_type(const ol_value *value, OrtTypeInfo **type) {
  if (*value->name) return ol_ort_type_info_create(value, type);
  return ol_ort_error(ORT_INVALID_GRAPH, "the node leaves that value out, so it has no type");
}

static ol_status KernelInfo_GetInputTypeInfo(const OrtKernelInfo *info, size_t index,
                                             OrtTypeInfo **type) {
  OL_REQUIRE_RESULT(type);
  OL_TRY(check_input(info, index));
  return give_type(&info->in[index], type);
}

static ol_status KernelInfo_GetOutputTypeInfo(const OrtKernelInfo *info, size_t index,
                                              OrtTypeInfo **type) {
  OL_REQUIRE_RESULT(type);
  OL_TRY(check_output(info, index));
  return give_type(&info->out[index], type);
}

/* The elements of an initializer that nothing replaces, or of a Constant node. Otherwise NULL. */
static ol_tensor *constant_of(const ol_model *model, const ol_value *value) {
  if (!value || value->is_input || ol_place_in(&model->changing, value) != SIZE_MAX) return NULL;
  return ol_stored_tensor(value);
}

static ol_status keep_constant(ol_tensor *tensor, OrtValue *_Atomic *place) {
  ol_tensor *aligned;
  OL_TRY(ol_tensor_aligned(tensor, &aligned));
  OrtValue *made = NULL, *none = NULL;
  ol_status status = ol_ort_value_wrap(aligned, &made);
  ol_tensor_release(aligned);
  if (!status && !atomic_compare_exchange_strong(place, &none, made)) ol_ort_value_release(made);
  return status;
}

static ol_status KernelInfoGetConstantInput_tensor(const OrtKernelInfo *info, size_t index,
                                                   int *is_constant, const OrtValue **value) {
  OL_REQUIRE_RESULT(is_constant);
  OL_REQUIRE_RESULT(value);
  OL_REQUIRE(info);
  if (index >= info->input_count) return NULL;
  ol_tensor *tensor = constant_of(info->model, info->node->in[index]);
  if (!tensor) return NULL;
  if (!info->constants[index]) OL_TRY(keep_constant(tensor, &info->constants[index]));
  *value = info->constants[index];
  *is_constant = 1;
  return NULL;
}

/* ---- Attributes ---- */

static ol_status find_attr(const OrtKernelInfo *info, const char *name, ol_attr_kind kind,
                           const ol_attr **attr) {
  OL_REQUIRE(info);
  OL_REQUIRE(name);
  *attr = ol_attr_find(info->node->attrs, name);
  if (!*attr) return ol_ort_error(ORT_FAIL, "the node has no attribute '%s'", name);
  if ((*attr)->kind == kind) return NULL;

  /* As in ONNX Runtime, any other kind reads as an empty list. */
  static const ol_attr empty_list = {0};
  if (kind == OL_ATTR_FLOATS || kind == OL_ATTR_INTS || kind == OL_ATTR_STRINGS) {
    *attr = &empty_list;
    return NULL;
  }
  return ol_ort_error(ORT_FAIL, "the attribute '%s' is of another type", name);
}

/* Like the next, this leaves *out alone if it fails: kernels put their defaults there. */
static ol_status KernelInfoGetAttribute_float(const OrtKernelInfo *info, const char *name,
                                              float *out) {
  OL_REQUIRE(out);
  const ol_attr *attr;
  OL_TRY(find_attr(info, name, OL_ATTR_FLOAT, &attr));
  *out = attr->f;
  return NULL;
}

static ol_status KernelInfoGetAttribute_int64(const OrtKernelInfo *info, const char *name,
                                              int64_t *out) {
  OL_REQUIRE(out);
  const ol_attr *attr;
  OL_TRY(find_attr(info, name, OL_ATTR_INT, &attr));
  *out = attr->i;
  return NULL;
}

static ol_status KernelInfoGetAttribute_string(const OrtKernelInfo *info, const char *name,
                                               char *out, size_t *size) {
  const ol_attr *attr;
  OL_TRY(find_attr(info, name, OL_ATTR_STRING, &attr));
  return give_items(attr->string, attr->count + 1, 1, out, size);
}

static ol_status KernelInfoGetAttributeArray_float(const OrtKernelInfo *info, const char *name,
                                                   float *out, size_t *count) {
  const ol_attr *attr;
  OL_TRY(find_attr(info, name, OL_ATTR_FLOATS, &attr));
  return give_items(attr->floats, attr->count, sizeof *out, out, count);
}

static ol_status KernelInfoGetAttributeArray_int64(const OrtKernelInfo *info, const char *name,
                                                   int64_t *out, size_t *count) {
  const ol_attr *attr;
  OL_TRY(find_attr(info, name, OL_ATTR_INTS, &attr));
  return give_items(attr->ints, attr->count, sizeof *out, out, count);
}

static ol_status give_strings(const ol_attr *attr, OrtAllocator *allocator, char ***out) {
  char **texts;
  OL_TRY(ol_ort_allocate(allocator, attr->count * sizeof *texts, (void **)&texts));
  for (size_t i = 0; i < attr->count; i++) {
    ol_status status = ol_ort_give_string(allocator, attr->strings[i].data, &texts[i]);
    if (!status) continue;
    while (i > 0) allocator->Free(allocator, texts[--i]);
    allocator->Free(allocator, (void *)texts);
    return status;
  }
  *out = texts;
  return NULL;
}

static ol_status KernelInfoGetAttributeArray_string(const OrtKernelInfo *info, const char *name,
                                                    OrtAllocator *allocator, char ***out,
                                                    size_t *count) {
  OL_REQUIRE_RESULT(count);
  const ol_attr *attr;
  OL_TRY(find_attr(info, name, OL_ATTR_STRINGS, &attr));
  if (out) OL_TRY(give_strings(attr, allocator, out));
  *count = attr->count;
  return NULL;
}

/* The value has memory of its own, so it may outlive `allocator`. */
static ol_status KernelInfoGetAttribute_tensor(const OrtKernelInfo *info, const char *name,
                                               OrtAllocator *allocator, OrtValue **value) {
  OL_REQUIRE_RESULT(value);
  OL_REQUIRE(allocator);
  const ol_attr *attr;
  OL_TRY(find_attr(info, name, OL_ATTR_TENSOR, &attr));
  return ol_ort_value_from_data(&attr->tensor->type, attr->tensor->data, value);
}

/* ---- The session ---- */

static ol_status KernelInfo_GetLogger(const OrtKernelInfo *info, const OrtLogger **logger) {
  OL_REQUIRE_RESULT(logger);
  OL_REQUIRE(info);
  *logger = info->host->logger;
  return NULL;
}

static ol_status KernelInfoGetAllocator(const OrtKernelInfo *info, int memory_type,
                                        OrtAllocator **allocator) {
  OL_REQUIRE_RESULT(allocator);
  OL_REQUIRE(info);
  return ol_ort_allocator_create(ol_ort_cpu_memory(), allocator);
}

static ol_status KernelInfo_GetConfigEntries(const OrtKernelInfo *info, void **entries) {
  OL_REQUIRE_RESULT(entries);
  OL_REQUIRE(info);
  typedef ol_status getter(const OrtSessionOptions *options, void **entries);
  getter *get_entries = (getter *)ol_ort_api()[OL_SLOT_GetSessionOptionsConfigEntries];
  return get_entries(info->host->options, entries);
}

/* A copy need not outlive the session, and the original lasts that long. */
static ol_status CopyKernelInfo(const OrtKernelInfo *info, const OrtKernelInfo **copy) {
  OL_REQUIRE_RESULT(copy);
  OL_REQUIRE(info);
  *copy = info;
  return NULL;
}

static void ReleaseKernelInfo(OrtKernelInfo *copy) {}

const ol_ort_entry ol_ort_kernel_info_slots[] = {
    OL_SLOT(KernelInfo_GetNodeName),
    OL_SLOT(KernelInfo_GetOperatorDomain),
    OL_SLOT(KernelInfo_GetOperatorType),
    OL_SLOT(KernelInfo_GetOperatorSinceVersion),
    OL_SLOT(KernelInfo_GetInputCount),
    OL_SLOT(KernelInfo_GetOutputCount),
    OL_SLOT(KernelInfo_GetInputName),
    OL_SLOT(KernelInfo_GetOutputName),
    OL_SLOT(KernelInfo_GetInputTypeInfo),
    OL_SLOT(KernelInfo_GetOutputTypeInfo),
    OL_SLOT(KernelInfoGetConstantInput_tensor),
    OL_SLOT(KernelInfoGetAttribute_float),
    OL_SLOT(KernelInfoGetAttribute_int64),
    OL_SLOT(KernelInfoGetAttribute_string),
    OL_SLOT(KernelInfoGetAttributeArray_float),
    OL_SLOT(KernelInfoGetAttributeArray_int64),
    OL_SLOT(KernelInfoGetAttributeArray_string),
    OL_SLOT(KernelInfoGetAttribute_tensor),
    OL_SLOT(KernelInfo_GetLogger),
    OL_SLOT(KernelInfoGetAllocator),
    OL_SLOT(KernelInfo_GetConfigEntries),
    OL_SLOT(CopyKernelInfo),
    OL_SLOT(ReleaseKernelInfo),
    {0},
};
