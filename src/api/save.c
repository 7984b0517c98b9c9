#include "onnx/save.h"

#include "api/arguments.h"
#include "base/memory.h"
#include "base/text.h"

orlop_status *orlop_save_options_create(orlop_save_options **options) {
  OL_REQUIRE_RESULT(options);
  *options = ol_alloc(1, sizeof **options);
  if (!*options) return ol_out_of_memory();
  **options = OL_DEFAULT_SAVE_OPTIONS;
  return NULL;
}

void orlop_save_options_release(orlop_save_options *options) {
  if (options) ol_free(options->data_file);
  ol_free(options);
}

orlop_status *orlop_save_options_set_external_above(orlop_save_options *options, uint64_t size) {
  OL_REQUIRE(options);
  options->external_above = size;
  return NULL;
}

orlop_status *orlop_save_options_set_smallest_external(orlop_save_options *options, uint64_t size) {
  OL_REQUIRE(options);
  options->smallest_external = size;
  return NULL;
}

orlop_status *orlop_save_options_set_data_file(orlop_save_options *options, const char *name) {
  OL_REQUIRE(options);
  OL_REQUIRE(name);
  OL_TRY(ol_check_data_file_name(name));
  ol_text text = {0};
  ol_text_add(&text, "%s", name);
  char *copy;
  OL_TRY(ol_text_take(&text, &copy));
  ol_free(options->data_file);
  options->data_file = copy;
  return NULL;
}

orlop_status *orlop_model_save(const orlop_model *model, const char *path) {
  OL_REQUIRE(model);
  OL_REQUIRE(path);
  return ol_onnx_save(model, NULL, path);
}

orlop_status *orlop_model_save_with(const orlop_model *model, const orlop_save_options *options,
                                    const char *path) {
  OL_REQUIRE(model);
  OL_REQUIRE(path);
  return ol_onnx_save(model, options, path);
}

orlop_status *orlop_model_save_stream(const orlop_model *model, const orlop_save_options *options,
                                      orlop_write_fn *write, void *user) {
  OL_REQUIRE(model);
  OL_REQUIRE(write);
  return ol_onnx_save_stream(model, options, write, user);
}

orlop_status *orlop_model_save_buffers(const orlop_model *model, const orlop_save_options *options,
                                       void **bytes, size_t *size, void **data, size_t *data_size) {
  if (size) *size = 0;
  if (data) *data = NULL;
  if (data_size) *data_size = 0;
  OL_REQUIRE_RESULT(bytes);
  OL_REQUIRE(size);
  OL_REQUIRE(data);
  OL_REQUIRE(data_size);
  OL_REQUIRE(model);
  return ol_onnx_save_buffers(model, options, bytes, size, data, data_size);
}

orlop_status *orlop_model_save_buffer(const orlop_model *model, void **bytes, size_t *size) {
  if (size) *size = 0;
  OL_REQUIRE_RESULT(bytes);
  OL_REQUIRE(size);
  OL_REQUIRE(model);
  orlop_save_options whole = {.external_above = UINT64_MAX};
  void *no_data = NULL;
  size_t no_size = 0;
  return ol_onnx_save_buffers(model, &whole, bytes, size, &no_data, &no_size);
}
