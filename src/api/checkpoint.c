/* Checkpoints and properties. */
#include "train/checkpoint/checkpoint.h"

#include "api/arguments.h"
#include "train/artifacts/artifacts.h"

static ol_status check_request(const ol_trainer *trainer, unsigned flags) {
  if (trainer->artifacts) {
    return ol_error(ORLOP_UNSUPPORTED,
                    "a trainer of artifacts keeps all in its orlop_ort_state; save or load that");
  }
  const unsigned known = ORLOP_CHECKPOINT_FROZEN | ORLOP_CHECKPOINT_WEIGHTS_ONLY;
  if (!(flags & ~known)) return NULL;
  return ol_error(ORLOP_INVALID_ARGUMENT, "%u is not a sum of orlop_checkpoint_flag", flags);
}

orlop_status *orlop_trainer_save(const orlop_trainer *trainer, unsigned flags, const char *path) {
  OL_REQUIRE(trainer);
  OL_REQUIRE(path);
  OL_TRY(check_request(trainer, flags));
  ol_sink sink = {0};
  ol_sink_open_file(&sink, path);
  ol_checkpoint_write(trainer, flags, &sink);
  return ol_sink_finish_file(&sink);
}

orlop_status *orlop_trainer_save_buffer(const orlop_trainer *trainer, unsigned flags, void **bytes,
                                        size_t *size) {
  if (size) *size = 0;
  OL_REQUIRE_RESULT(bytes);
  OL_REQUIRE(size);
  OL_REQUIRE(trainer);
  OL_TRY(check_request(trainer, flags));
  ol_sink sink = {0};
  ol_checkpoint_write(trainer, flags, &sink);
  return ol_sink_finish_memory(&sink, bytes, size);
}

orlop_status *orlop_trainer_load(orlop_trainer *trainer, unsigned flags, const char *path) {
  OL_REQUIRE(trainer);
  OL_REQUIRE(path);
  OL_TRY(check_request(trainer, flags));
  ol_buffer *file;
  OL_TRY(ol_buffer_map(path, &file));
  ol_status status = ol_checkpoint_load(trainer, flags, file);
  ol_buffer_release(file);
  return OL_ANNOTATE(status, "loading '%s'", path);
}

orlop_status *orlop_trainer_load_buffer(orlop_trainer *trainer, unsigned flags, const void *bytes,
                                        size_t size) {
  OL_REQUIRE(trainer);
  if (size) OL_REQUIRE(bytes);
  OL_TRY(check_request(trainer, flags));
  ol_buffer *file;
  OL_TRY(ol_buffer_borrow(bytes, size, NULL, NULL, &file));
  ol_status status = ol_checkpoint_load(trainer, flags, file);
  ol_buffer_release(file);
  return status;
}

/* Those of a trainer of artifacts are its state's, since only that is saved. */
static const ol_tensor_set *properties_of(const ol_trainer *t) {
  return t->artifacts ? &t->artifacts->state->content.properties : &t->properties;
}

orlop_status *orlop_trainer_set_property(orlop_trainer *trainer, const char *name,
                                         const orlop_tensor *value) {
  OL_REQUIRE(trainer);
  OL_REQUIRE(name);
  if (trainer->artifacts)
    return orlop_ort_state_set_property(trainer->artifacts->state, name, value);
  return ol_set_property(&trainer->properties, name, value);
}

orlop_tensor *orlop_trainer_property(const orlop_trainer *trainer, const char *name) {
  return trainer && name ? ol_tensor_set_find(properties_of(trainer), name) : NULL;
}

size_t orlop_trainer_property_count(const orlop_trainer *trainer) {
  return trainer ? properties_of(trainer)->tensors.count : 0;
}

const char *orlop_trainer_property_name(const orlop_trainer *trainer, size_t index) {
  if (index >= orlop_trainer_property_count(trainer)) return NULL;
  return properties_of(trainer)->tensors.items[index].name;
}
