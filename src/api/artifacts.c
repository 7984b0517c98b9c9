/* ONNX Runtime's checkpoints, and trainers on its graphs. */
#include "train/artifacts/artifacts.h"

#include "api/arguments.h"
#include "ops/common.h"
#include "train/checkpoint/checkpoint.h"

orlop_status *orlop_ort_state_create(orlop_ort_state **state) {
  OL_REQUIRE_RESULT(state);
  return ol_ort_state_create(state);
}

orlop_status *orlop_ort_state_load(const char *path, orlop_ort_state **state) {
  OL_REQUIRE_RESULT(state);
  OL_REQUIRE(path);
  return ol_ort_state_load(path, (ol_bytes){0}, state);
}

orlop_status *orlop_ort_state_load_buffer(const void *bytes, size_t size, orlop_ort_state **state) {
  OL_REQUIRE_RESULT(state);
  if (size) OL_REQUIRE(bytes);
  return ol_ort_state_load(NULL, (ol_bytes){bytes, size}, state);
}

static ol_status check_flags(unsigned flags) {
  if (!(flags & ~(unsigned)(ORLOP_CHECKPOINT_WEIGHTS_ONLY | ORLOP_CHECKPOINT_NOMINAL))) return NULL;
  return OL_BAD_INPUT(
      "the flags are %u, but must be 0, ORLOP_CHECKPOINT_WEIGHTS_ONLY or ORLOP_CHECKPOINT_NOMINAL",
      flags);
}

orlop_status *orlop_ort_state_save(const orlop_ort_state *state, unsigned flags, const char *path) {
  OL_REQUIRE(state);
  OL_REQUIRE(path);
  OL_TRY(check_flags(flags));
  return ol_ort_state_save(state, flags, path);
}

orlop_status *orlop_ort_state_save_buffer(const orlop_ort_state *state, unsigned flags,
                                          void **bytes, size_t *size) {
  if (size) *size = 0;
  OL_REQUIRE_RESULT(bytes);
  OL_REQUIRE(size);
  OL_REQUIRE(state);
  OL_TRY(check_flags(flags));
  return ol_ort_state_write(state, flags, bytes, size);
}

void orlop_ort_state_release(orlop_ort_state *state) {
  ol_ort_state_release(state);
}

int orlop_ort_state_is_nominal(const orlop_ort_state *state) {
  return state && state->content.is_nominal;
}

orlop_status *orlop_ort_state_add_parameter(orlop_ort_state *state, const char *name,
                                            const orlop_tensor *tensor, int is_trainable) {
  OL_REQUIRE(state);
  OL_REQUIRE(name);
  OL_REQUIRE(tensor);
  ol_ort_checkpoint *content = &state->content;
  if (state->weights.buffer || content->has_optimizer)
    return OL_BAD_INPUT("the state has had a trainer, so it takes no more parameters");
  if (ol_ort_state_find(state, name)) return OL_BAD_INPUT("two parameters are called '%s'", name);
  if (ol_dtype_in(tensor->type.dtype, OL_POINTER_TYPES) || !ol_dtype_valid(tensor->type.dtype))
    return OL_BAD_INPUT("'%s' is %s, but must be numbers", name, ol_describe(&tensor->type).text);
  ol_tensor *copy;
  OL_TRY(ol_tensor_from_data(&tensor->type, tensor->data, &copy));
  copy->read_only = true;
  ol_status status =
      ol_tensor_set_add(is_trainable ? &content->trainable : &content->frozen, name, copy);
  ol_tensor_release(copy);
  return status;
}

size_t orlop_ort_state_parameter_count(const orlop_ort_state *state) {
  return state ? state->content.trainable.tensors.count + state->content.frozen.tensors.count : 0;
}

const char *orlop_ort_state_parameter(const orlop_ort_state *state, size_t index,
                                      int *is_trainable) {
  size_t trainable = state ? state->content.trainable.tensors.count : 0;
  if (is_trainable) *is_trainable = index < trainable;
  if (index >= orlop_ort_state_parameter_count(state)) return NULL;
  return index < trainable ? state->content.trainable.tensors.items[index].name
                           : state->content.frozen.tensors.items[index - trainable].name;
}

orlop_status *orlop_ort_state_read_parameter(const orlop_ort_state *state, const char *name,
                                             orlop_tensor **tensor) {
  OL_REQUIRE_RESULT(tensor);
  OL_REQUIRE(state);
  OL_REQUIRE(name);
  ol_tensor *own;
  OL_TRY(ol_ort_state_parameter(state, name, &own));
  OL_TRY(ol_tensor_fetch(own));
  return ol_tensor_from_data(&own->type, own->data, tensor);
}

orlop_status *orlop_ort_state_write_parameter(orlop_ort_state *state, const char *name,
                                              const orlop_tensor *tensor) {
  OL_REQUIRE(state);
  OL_REQUIRE(name);
  OL_REQUIRE(tensor);
  return ol_write_state_parameter(state, name, tensor);
}

static ol_status check_property(const char *name, const ol_tensor *value) {
  const ol_dtypes storable = OL_BIT(ORLOP_INT64) | OL_F32_TYPE | OL_BIT(ORLOP_STRING);
  if (!ol_dtype_in(value->type.dtype, storable) || ol_type_count(&value->type) != 1) {
    return OL_BAD_INPUT("the property '%s' is %s, but must be one int64, float32 or string", name,
                        ol_describe(&value->type).text);
  }
  size_t size = 0;
  const char *text = orlop_tensor_string(value, 0, &size);
  if (text && strlen(text) != size) return OL_BAD_INPUT("the property '%s' has a zero byte", name);
  return NULL;
}

orlop_status *orlop_ort_state_set_property(orlop_ort_state *state, const char *name,
                                           const orlop_tensor *value) {
  OL_REQUIRE(state);
  OL_REQUIRE(name);
  if (value) OL_TRY(check_property(name, value));
  return ol_set_property(&state->content.properties, name, value);
}

orlop_tensor *orlop_ort_state_property(const orlop_ort_state *state, const char *name) {
  return state && name ? ol_tensor_set_find(&state->content.properties, name) : NULL;
}

size_t orlop_ort_state_property_count(const orlop_ort_state *state) {
  return state ? state->content.properties.tensors.count : 0;
}

const char *orlop_ort_state_property_name(const orlop_ort_state *state, size_t index) {
  if (index >= orlop_ort_state_property_count(state)) return NULL;
  return state->content.properties.tensors.items[index].name;
}

orlop_status *orlop_trainer_create_from_artifacts(orlop_ort_state *state,
                                                  const orlop_model *training,
                                                  const orlop_model *evaluation,
                                                  const orlop_model *optimizer,
                                                  const orlop_session_options *session_options,
                                                  orlop_trainer **trainer) {
  OL_REQUIRE_RESULT(trainer);
  OL_REQUIRE(state);
  OL_REQUIRE(training);
  return ol_trainer_from_artifacts(state, training, evaluation, optimizer, session_options,
                                   trainer);
}

orlop_status *orlop_trainer_set_optimizer_graph(orlop_trainer *trainer,
                                                const orlop_model *optimizer) {
  OL_REQUIRE(trainer);
  OL_REQUIRE(optimizer);
  return ol_set_optimizer_graph(trainer, optimizer);
}

orlop_status *orlop_trainer_set_linear_scheduler(orlop_trainer *trainer, int64_t warmup_steps,
                                                 int64_t total_steps, float rate) {
  OL_REQUIRE(trainer);
  return ol_set_linear_scheduler(trainer, warmup_steps, total_steps, rate);
}

orlop_status *orlop_trainer_step_scheduler(orlop_trainer *trainer) {
  OL_REQUIRE(trainer);
  return ol_step_scheduler(trainer);
}
