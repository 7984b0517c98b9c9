/* Each function that saves, with something to save, and the function that reads it again. They work
 * in the current folder, and a group of tests makes their objects with make_objects. */
#ifndef OL_TESTS_SAVERS_H
#define OL_TESTS_SAVERS_H

#include "digests.h"
#include "families.h"

static struct {
  orlop_model *model;
  orlop_save_options *external;
  orlop_trainer *trainer, *heir;
  orlop_adapter *adapter;
  orlop_ort_state *state, *external_state;
  orlop_tensor *tensors[2];
  orlop_profile *profile;
} objects;

static inline orlop_trainer *trained(const char *file, orlop_trainer_options *training,
                                     const orlop_session_options *options) {
  orlop_model *model = model_at(file);
  orlop_batch *batch = batch_of(random_rows(1, NULL, 3, FAMILY_WIDTH), NULL);
  orlop_trainer *trainer;
  assert_ok(orlop_trainer_create(model, training, options, &trainer));
  assert_ok(orlop_trainer_step(trainer, batch, NULL, NULL));
  orlop_batch_release(batch);
  orlop_model_release(model);
  orlop_trainer_options_release(training);
  return trainer;
}

static inline void make_objects(void) {
  objects.model = model_at(FAMILY("convolution"));
  assert_ok(orlop_save_options_create(&objects.external));
  assert_ok(orlop_save_options_set_external_above(objects.external, 0));
  assert_ok(orlop_save_options_set_smallest_external(objects.external, 40));

  orlop_session_options *options = with_threads(1);
  assert_ok(orlop_profile_create(&objects.profile));
  assert_ok(orlop_session_options_set_profile(options, objects.profile));
  objects.trainer = trained(FAMILY("attention"), options_for("model", "adamw"), options);
  orlop_profile_stop(objects.profile);
  objects.heir = trained(FAMILY("attention"), options_for("model", "adamw"), options);
  orlop_trainer_options *low_rank = options_for("model", "adamw");
  assert_ok(orlop_trainer_options_add_lora(low_rank, "query", 2, 0));
  orlop_trainer *adapting = trained(FAMILY("attention"), low_rank, options);
  assert_ok(orlop_trainer_adapter(adapting, &objects.adapter));
  orlop_trainer_release(adapting);
  orlop_session_options_release(options);

  assert_ok(orlop_ort_state_load(OL_TEST_DATA "/ort_checkpoints/adamw", &objects.state));
  assert_ok(
      orlop_ort_state_load(OL_TEST_DATA "/ort_checkpoints/external", &objects.external_state));
  objects.tensors[0] = random_rows(1, NULL, 130, 130); /* more than a sink gathers */
  objects.tensors[1] = random_rows(2, NULL, 1, 3);
}

static inline void release_objects(void) {
  orlop_model_release(objects.model);
  orlop_save_options_release(objects.external);
  orlop_trainer_release(objects.trainer);
  orlop_trainer_release(objects.heir);
  orlop_adapter_release(objects.adapter);
  orlop_ort_state_release(objects.state);
  orlop_ort_state_release(objects.external_state);
  for (size_t i = 0; i < OL_COUNT(objects.tensors); i++) orlop_tensor_release(objects.tensors[i]);
  orlop_profile_release(objects.profile);
}

/* ---- Saving ---- */

static inline orlop_status *save_model(const char *path) {
  return orlop_model_save(objects.model, path);
}

static inline orlop_status *save_model_and_data(const char *path) {
  return orlop_model_save_with(objects.model, objects.external, path);
}

static inline orlop_status *export_model(const char *path) {
  return orlop_trainer_export_file(objects.trainer, NULL, 0, NULL, path);
}

static inline orlop_status *export_model_and_data(const char *path) {
  return orlop_trainer_export_file(objects.trainer, NULL, 0, objects.external, path);
}

static inline orlop_status *save_checkpoint(const char *path) {
  return orlop_trainer_save(objects.trainer, 0, path);
}

static inline orlop_status *save_ort_state(const char *path) {
  return orlop_ort_state_save(objects.state, 0, path);
}

static inline orlop_status *save_ort_state_and_data(const char *path) {
  return orlop_ort_state_save(objects.external_state, 0, path);
}

static inline orlop_status *save_adapter(const char *path) {
  return orlop_adapter_save(objects.adapter, path);
}

static inline orlop_status *save_tensors(size_t count, orlop_tensor_format format,
                                         const char *path) {
  const char *const names[] = {"a_name_that_outgrows_a_small_buffer", "b"};
  return orlop_tensors_save(names, objects.tensors, count, format, path);
}

static inline orlop_status *save_npy(const char *path) {
  return save_tensors(1, ORLOP_FORMAT_NPY, path);
}

static inline orlop_status *save_npz(const char *path) {
  return save_tensors(2, ORLOP_FORMAT_NPZ, path);
}

static inline orlop_status *save_safetensors(const char *path) {
  return save_tensors(2, ORLOP_FORMAT_SAFETENSORS, path);
}

static inline orlop_status *save_profile(const char *path) {
  return orlop_profile_save(objects.profile, path);
}

/* ---- Loading. After a success, *digest is that of what was read. ---- */

static inline orlop_status *load_model(const char *path, uint64_t *digest) {
  orlop_model *model;
  void *bytes;
  size_t size;
  OL_TRY(orlop_model_load(path, &model));
  orlop_status *status = orlop_model_save_buffer(model, &bytes, &size);
  *digest = take_bytes(0, bytes, size);
  orlop_model_release(model);
  return status;
}

static inline orlop_status *load_checkpoint(const char *path, uint64_t *digest) {
  void *bytes;
  size_t size;
  OL_TRY(orlop_trainer_load(objects.heir, 0, path));
  OL_TRY(orlop_trainer_save_buffer(objects.heir, 0, &bytes, &size));
  *digest = take_bytes(0, bytes, size);
  return NULL;
}

static inline orlop_status *load_ort_state(const char *path, uint64_t *digest) {
  orlop_ort_state *state;
  void *bytes;
  size_t size;
  OL_TRY(orlop_ort_state_load(path, &state));
  orlop_status *status = orlop_ort_state_save_buffer(state, 0, &bytes, &size);
  *digest = take_bytes(0, bytes, size);
  orlop_ort_state_release(state);
  return status;
}

static inline orlop_status *load_adapter(const char *path, uint64_t *digest) {
  orlop_adapter *adapter;
  void *weights;
  size_t size;
  char *config;
  OL_TRY(orlop_adapter_load(path, NULL, &adapter));
  orlop_status *status = orlop_adapter_save_buffer(adapter, &weights, &size, &config);
  if (!status) *digest = take_bytes(take_bytes(0, weights, size), config, strlen(config));
  orlop_adapter_release(adapter);
  return status;
}

static inline orlop_status *load_tensors(const char *path, uint64_t *digest) {
  orlop_tensor_set *set;
  OL_TRY(orlop_tensor_set_open(path, ".", &set));
  orlop_status *status = NULL;
  *digest = 0;
  for (size_t i = 0; !status && i < orlop_tensor_set_count(set); i++) {
    const char *name = orlop_tensor_set_name(set, i);
    orlop_tensor *tensor;
    status = orlop_tensor_set_get(set, i, &tensor);
    if (!status) *digest = take_tensors(digest_bytes(*digest, name, strlen(name)), &tensor, 1);
  }
  orlop_tensor_set_release(set);
  return status;
}

typedef struct {
  const char *path;
  orlop_status *(*save)(const char *path);
  orlop_status *(*load)(const char *path, uint64_t *digest); /* NULL if Orlop cannot */
} saver;

static const saver savers[] = {
    {"model.onnx", save_model, load_model},
    {"split.onnx", save_model_and_data, load_model},
    {"exported.onnx", export_model, load_model},
    {"exported-split.onnx", export_model_and_data, load_model},
    {"state", save_ort_state, load_ort_state},
    {"split-state", save_ort_state_and_data, load_ort_state},
    {"tensor.npy", save_npy, load_tensors},
    {"profile.json", save_profile},
#ifndef OL_MINIMAL
    {"checkpoint", save_checkpoint, load_checkpoint},
    {"adapter", save_adapter, load_adapter},
    {"tensors.npz", save_npz, load_tensors},
    {"tensors.safetensors", save_safetensors, load_tensors},
#endif
};

#endif
