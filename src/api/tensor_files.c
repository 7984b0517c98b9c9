#include "api/arguments.h"
#include "formats/arrays/array_file.h"
#include "formats/arrays/npy.h"
#include "formats/arrays/npz.h"
#include "formats/safetensors.h"

orlop_status *orlop_tensor_load(const char *path, orlop_tensor **tensor) {
  OL_REQUIRE_RESULT(tensor);
  OL_REQUIRE(path);
  ol_buffer *file;
  OL_TRY(ol_buffer_map(path, &file));
  ol_status status = ol_array_file_read((ol_bytes){file->data, file->size}, file, NULL, tensor);
  ol_buffer_release(file);
  return OL_ANNOTATE(status, "reading '%s'", path);
}

orlop_status *orlop_tensor_load_buffer(const void *bytes, size_t size, orlop_tensor **tensor) {
  OL_REQUIRE_RESULT(tensor);
  if (size) OL_REQUIRE(bytes);
  return ol_array_file_read((ol_bytes){bytes, size}, NULL, NULL, tensor);
}

static void write_safetensors(ol_sink *sink, const char *const *names, ol_tensor *const *tensors,
                              size_t count) {
  ol_tensor_set set = {0};
  for (size_t i = 0; i < count && !sink->status; i++) {
    ol_sink_fail(sink, ol_tensor_set_add(&set, names[i], tensors[i]));
  }
  ol_safetensors_write(sink, &set);
  ol_tensor_set_clear(&set);
}

static bool stores_names(orlop_tensor_format format) {
  return format == ORLOP_FORMAT_NPZ || format == ORLOP_FORMAT_SAFETENSORS;
}

static void write_tensors(ol_sink *sink, const char *const *names, ol_tensor *const *tensors,
                          size_t count, orlop_tensor_format format) {
  if (format == ORLOP_FORMAT_NPZ) {
    ol_npz_write(sink, names, tensors, count);
  } else if (format == ORLOP_FORMAT_SAFETENSORS) {
    write_safetensors(sink, names, tensors, count);
  } else if (format != ORLOP_FORMAT_NPY) {
    ol_sink_fail(sink, ol_error(ORLOP_INVALID_ARGUMENT, "%d is not a format", (int)format));
  } else if (count != 1) {
    ol_sink_fail(sink, ol_error(ORLOP_INVALID_ARGUMENT,
                                "a .npy file holds one tensor, not %zu; use .npz", count));
  } else {
    ol_npy_write(sink, tensors[0]);
  }
}

orlop_status *orlop_tensors_save(const char *const *names, orlop_tensor *const *tensors,
                                 size_t count, orlop_tensor_format format, const char *path) {
  OL_REQUIRE(path);
  OL_REQUIRE_EACH(tensors, count);
  if (stores_names(format)) OL_REQUIRE_EACH(names, count);
  ol_sink sink;
  ol_sink_open_file(&sink, path);
  write_tensors(&sink, names, tensors, count, format);
  return ol_sink_finish_file(&sink);
}

orlop_status *orlop_tensors_save_buffer(const char *const *names, orlop_tensor *const *tensors,
                                        size_t count, orlop_tensor_format format, void **bytes,
                                        size_t *size) {
  OL_REQUIRE_RESULT(bytes);
  OL_REQUIRE_RESULT(size);
  OL_REQUIRE_EACH(tensors, count);
  if (stores_names(format)) OL_REQUIRE_EACH(names, count);
  ol_sink sink = {0};
  write_tensors(&sink, names, tensors, count, format);
  return ol_sink_finish_memory(&sink, bytes, size);
}
