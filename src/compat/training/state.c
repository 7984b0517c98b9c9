/* OrtCheckpointState: its files, properties and parameters. */
#include "train/artifacts/state.h"

#include "base/memory.h"
#include "compat/environment/allocator.h"
#include "compat/training/training.h"
#include "compat/values/type_info.h"
#include "compat/values/value.h"

typedef enum { INT_PROPERTY, FLOAT_PROPERTY, STRING_PROPERTY } OrtPropertyType;

/* Takes over `state`. */
static ol_status wrap(orlop_ort_state *state, OrtCheckpointState **handle) {
  *handle = ol_alloc(1, sizeof **handle);
  if (!*handle) {
    orlop_ort_state_release(state);
    return ol_out_of_memory();
  }
  **handle = (OrtCheckpointState){OL_ORT_STATE_TAG, state};
  return NULL;
}

static ol_status LoadCheckpoint(const ORTCHAR_T *path, OrtCheckpointState **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(path);
  ol_utf8_path utf8;
  OL_TRY(ol_path_from_system(path, &utf8));
  orlop_ort_state *state;
  OL_TRY(ol_ort_failed(orlop_ort_state_load(utf8.text, &state)));
  return wrap(state, out);
}

static ol_status LoadCheckpointFromBuffer(const void *bytes, size_t size,
                                          OrtCheckpointState **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(bytes);
  orlop_ort_state *state;
  OL_TRY(ol_ort_failed(orlop_ort_state_load_buffer(bytes, size, &state)));
  return wrap(state, out);
}

static void ReleaseCheckpointState(OrtCheckpointState *checkpoint) {
  if (checkpoint) orlop_ort_state_release(checkpoint->state);
  ol_free(checkpoint);
}

ol_status ol_ort_save_state(const orlop_ort_state *state, const ORTCHAR_T *path,
                            bool with_optimizer) {
  ol_utf8_path utf8;
  OL_TRY(ol_path_from_system(path, &utf8));
  unsigned flags = with_optimizer ? 0 : ORLOP_CHECKPOINT_WEIGHTS_ONLY;
  return ol_ort_failed(orlop_ort_state_save(state, flags, utf8.text));
}

static ol_status SaveCheckpoint(const OrtCheckpointState *checkpoint, const ORTCHAR_T *path,
                                bool with_optimizer) {
  OL_REQUIRE(checkpoint);
  OL_REQUIRE(path);
  return ol_ort_save_state(checkpoint->state, path, with_optimizer);
}

static ol_status make_property(OrtPropertyType type, const void *value, orlop_tensor **tensor) {
  switch (type) {
    case INT_PROPERTY:
      return orlop_tensor_create(ORLOP_INT64, NULL, 0, value, tensor);
    case FLOAT_PROPERTY:
      return orlop_tensor_create(ORLOP_FLOAT32, NULL, 0, value, tensor);
    case STRING_PROPERTY:
      return orlop_tensor_create_strings(NULL, 0, (const char *const[]){value}, NULL, tensor);
    default:
      return ol_ort_error(ORT_FAIL, "%d is no type of property", (int)type);
  }
}

static ol_status AddProperty(OrtCheckpointState *checkpoint, const char *name, OrtPropertyType type,
                             const void *value) {
  OL_REQUIRE(checkpoint);
  OL_REQUIRE(name);
  OL_REQUIRE(value);
  orlop_tensor *tensor;
  OL_TRY(make_property(type, value, &tensor));
  ol_status status = orlop_ort_state_set_property(checkpoint->state, name, tensor);
  orlop_tensor_release(tensor);
  return status;
}

static ol_status GetProperty(const OrtCheckpointState *checkpoint, const char *name,
                             OrtAllocator *allocator, OrtPropertyType *type, void **value) {
  OL_REQUIRE_RESULT(value);
  OL_REQUIRE_RESULT(type);
  OL_REQUIRE(checkpoint);
  OL_REQUIRE(name);
  const orlop_tensor *tensor = orlop_ort_state_property(checkpoint->state, name);
  if (!tensor)
    return ol_ort_error(ORT_RUNTIME_EXCEPTION, "the checkpoint has no property '%s'", name);
  if (orlop_tensor_dtype(tensor) == ORLOP_STRING) {
    *type = STRING_PROPERTY;
    return ol_ort_give_string(allocator, orlop_tensor_string(tensor, 0, NULL), (char **)value);
  }
  *type = orlop_tensor_dtype(tensor) == ORLOP_INT64 ? INT_PROPERTY : FLOAT_PROPERTY;
  OL_TRY(ol_ort_allocate(allocator, orlop_tensor_size(tensor), value));
  memcpy(*value, orlop_tensor_data(tensor), orlop_tensor_size(tensor));
  return NULL;
}

static ol_status GetParameterTypeAndShape(const OrtCheckpointState *checkpoint, const char *name,
                                          OrtTensorTypeAndShapeInfo **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(checkpoint);
  OL_REQUIRE(name);
  ol_tensor *parameter;
  OL_TRY(ol_ort_state_parameter(checkpoint->state, name, &parameter));
  return ol_ort_shape_info_create(&parameter->type, out);
}

static ol_status UpdateParameter(OrtCheckpointState *checkpoint, const char *name,
                                 const OrtValue *value) {
  OL_REQUIRE(checkpoint);
  OL_REQUIRE(name);
  OL_REQUIRE(value);
  ol_tensor *parameter, *tensor;
  OL_TRY(ol_ort_state_parameter(checkpoint->state, name, &parameter));
  OL_TRY(ol_ort_value_content(value, &tensor));
  ol_status status = orlop_ort_state_write_parameter(checkpoint->state, name, tensor);
  orlop_tensor_release(tensor);
  return ol_ort_thrown(status);
}

static ol_status GetParameter(const OrtCheckpointState *checkpoint, const char *name,
                              OrtAllocator *allocator, OrtValue **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(checkpoint);
  OL_REQUIRE(name);
  OL_REQUIRE(allocator);
  orlop_tensor *copy;
  OL_TRY(orlop_ort_state_read_parameter(checkpoint->state, name, &copy));
  ol_status status = ol_ort_value_wrap(copy, out);
  orlop_tensor_release(copy);
  return status;
}

const ol_ort_entry ol_ort_state_slots[] = {
    OL_SLOT(LoadCheckpoint),
    OL_SLOT(LoadCheckpointFromBuffer),
    OL_SLOT(ReleaseCheckpointState),
    OL_SLOT(SaveCheckpoint),
    OL_SLOT(AddProperty),
    OL_SLOT(GetProperty),
    OL_SLOT(GetParameterTypeAndShape),
    OL_SLOT(UpdateParameter),
    OL_SLOT(GetParameter),
    {0},
};
