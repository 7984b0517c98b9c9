/* Weights that a client supplies in place of the model's. They are read when a session is made. */
#include "base/path.h"
#include "compat/sessions/option_fields.h"
#include "onnx/load_options.h"

static bool has_weight(const OrtSessionOptions *options, ol_ort_weight_kind kind,
                       const char *name) {
  for (size_t i = 0; i < options->weights.count; i++) {
    const ol_ort_weight *weight = &options->weights.items[i];
    if (weight->kind == kind && strcmp(weight->name, name) == 0) return true;
  }
  return false;
}

static ol_status check_is_tensor(const char *name, const OrtValue *value) {
  ol_tensor *tensor;
  OL_TRY(ol_ort_value_content(value, &tensor));
  orlop_dtype dtype = tensor->type.dtype;
  ol_tensor_release(tensor);
  if (dtype != ORLOP_SEQUENCE && dtype != ORLOP_MAP && dtype != ORLOP_NONE) return NULL;
  return ol_error(ORLOP_INVALID_ARGUMENT, "the value for the initializer '%s' is not a tensor",
                  name);
}

ol_status ol_ort_options_add_weight(OrtSessionOptions *options, ol_ort_weight weight) {
  if (has_weight(options, weight.kind, weight.name))
    return ol_error(ORLOP_INVALID_ARGUMENT, "'%s' is supplied twice", weight.name);
  ol_arena *arena = &options->arena;
  weight.name = ol_arena_string(arena, weight.name);
  if (!weight.name) return ol_out_of_memory();
  if (weight.value) OL_TRY(check_is_tensor(weight.name, weight.value));
  if (!OL_PUSH(arena, options->weights, weight)) return ol_out_of_memory();
  if (weight.value) ol_ort_value_retain(weight.value);
  return NULL;
}

void ol_ort_options_keep_weights(OrtSessionOptions *options, size_t count) {
  while (options->weights.count > count)
    ol_ort_value_release(options->weights.items[--options->weights.count].value);
}

static ol_status supply_tensor(ol_ort_weight weight, orlop_load_options *loading) {
  bool is_shared = weight.kind == OL_ORT_SHARED_TENSOR;
  ol_tensor *content, *copy = NULL;
  OL_TRY(ol_ort_value_content(weight.value, &content));
  ol_status status = is_shared ? NULL : ol_tensor_from_data(&content->type, content->data, &copy);
  if (!status) {
    status = ol_load_options_add_tensor(loading, weight.name, is_shared ? content : copy,
                                        /*may_be_unknown=*/is_shared);
  }
  ol_tensor_release(copy);
  ol_tensor_release(content);
  return status;
}

ol_status ol_ort_supply_weights(const OrtSessionOptions *options, orlop_load_options *loading) {
  for (size_t i = 0; i < options->weights.count; i++) {
    ol_ort_weight weight = options->weights.items[i];
    if (weight.kind == OL_ORT_DATA_FILE) {
      OL_TRY(orlop_load_options_add_data_file(loading, weight.name, weight.file.data,
                                              weight.file.size));
    } else if (weight.kind == OL_ORT_SHARED_TENSOR ||
               !has_weight(options, OL_ORT_SHARED_TENSOR, weight.name)) {
      OL_TRY(supply_tensor(weight, loading));
    }
  }
  return NULL;
}

static ol_status AddInitializer(OrtSessionOptions *options, const char *name, OrtValue *value) {
  OL_REQUIRE(options);
  OL_REQUIRE(name);
  OL_REQUIRE(value);
  return ol_ort_options_add_weight(options, (ol_ort_weight){OL_ORT_SHARED_TENSOR, name, value});
}

static ol_status AddExternalInitializers(OrtSessionOptions *options, const char *const *names,
                                         OrtValue *const *values, size_t count) {
  OL_REQUIRE(options);
  OL_REQUIRE_EACH(names, count);
  OL_REQUIRE_EACH(values, count);
  size_t earlier = options->weights.count;
  ol_status status = NULL;
  for (size_t i = 0; !status && i < count; i++) {
    ol_ort_weight weight = {OL_ORT_EXTERNAL_TENSOR, names[i], values[i]};
    status = ol_ort_options_add_weight(options, weight);
  }
  if (status) ol_ort_options_keep_weights(options, earlier);
  return status;
}

static ol_status add_file(OrtSessionOptions *options, const ORTCHAR_T *name, ol_bytes file) {
  ol_utf8_path utf8;
  OL_TRY(ol_path_from_system(name, &utf8));
  const char *plain = ol_path_plain(&options->arena, utf8.text);
  if (!plain) return ol_out_of_memory();
  ol_ort_weight weight = {OL_ORT_DATA_FILE, *plain ? plain : utf8.text, .file = file};
  return ol_ort_options_add_weight(options, weight);
}

static ol_status AddExternalInitializersFromFilesInMemory(OrtSessionOptions *options,
                                                          const ORTCHAR_T *const *names,
                                                          char *const *files, const size_t *sizes,
                                                          size_t count) {
  OL_REQUIRE(options);
  OL_REQUIRE_EACH(names, count);
  OL_REQUIRE_EACH(files, count);
  if (count) OL_REQUIRE(sizes);
  size_t earlier = options->weights.count;
  ol_status status = NULL;
  for (size_t i = 0; !status && i < count; i++)
    status = add_file(options, names[i], (ol_bytes){files[i], sizes[i]});
  if (status) ol_ort_options_keep_weights(options, earlier);
  return status;
}

const ol_ort_entry ol_ort_weights_slots[] = {
    OL_SLOT(AddInitializer),
    OL_SLOT(AddExternalInitializers),
    OL_SLOT(AddExternalInitializersFromFilesInMemory),
    {0},
};
