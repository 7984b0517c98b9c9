#include <string.h>

#include "api/arguments.h"
#include "base/file.h"
#include "base/memory.h"
#include "formats/tensor_set_file.h"

/* Takes over the reference to `file`. Only a data set has a `scratch_folder`. */
static ol_status load(ol_buffer *file, const char *scratch_folder, orlop_tensor_set **set) {
  ol_tensor_set *loaded = ol_alloc(1, sizeof *loaded);
  ol_status status = !loaded          ? ol_out_of_memory()
                     : scratch_folder ? ol_data_set_read(file, scratch_folder, loaded)
                                      : ol_tensor_set_read(file, loaded);
  ol_buffer_release(file);
  if (status) ol_free(loaded);
  *set = status ? NULL : loaded;
  return status;
}

orlop_status *orlop_tensor_set_load(const char *path, orlop_tensor_set **set) {
  OL_REQUIRE_RESULT(set);
  OL_REQUIRE(path);
  ol_buffer *file;
  OL_TRY(ol_buffer_map(path, &file));
  ol_status status = load(file, NULL, set);
  return OL_ANNOTATE(status, "reading '%s'", path);
}

orlop_status *orlop_tensor_set_load_buffer(const void *bytes, size_t size, orlop_tensor_set **set) {
  OL_REQUIRE_RESULT(set);
  if (size) OL_REQUIRE(bytes);
  ol_buffer *file;
  OL_TRY(ol_buffer_copy_of(bytes, size, &file));
  return load(file, NULL, set);
}

orlop_status *orlop_tensor_set_open(const char *path, const char *scratch_folder,
                                    orlop_tensor_set **set) {
  OL_REQUIRE_RESULT(set);
  OL_REQUIRE(path);
  OL_REQUIRE(scratch_folder);
  int descriptor;
  ol_bytes mapping;
  ol_buffer *file;
  OL_TRY(ol_file_open_mapped(path, &descriptor, &mapping));
  OL_TRY(ol_buffer_of_open_file(descriptor, mapping, &file));
  ol_status status = load(file, scratch_folder, set);
  return OL_ANNOTATE(status, "reading '%s'", path);
}

orlop_status *orlop_tensor_copy_out(const orlop_tensor *tensor, size_t offset, size_t size,
                                    void *destination) {
  OL_REQUIRE(tensor);
  size_t whole =
      ol_dtype_in(tensor->type.dtype, OL_POINTER_TYPES) ? 0 : ol_type_size(&tensor->type);
  if (offset > whole || size > whole - offset) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "%s has no %zu bytes of numbers from byte %zu on",
                    ol_describe(&tensor->type).text, size, offset);
  }
  if (size == 0) return NULL;
  OL_REQUIRE(destination);
  const char *first = (const char *)tensor->data + offset;
  const ol_buffer *file = tensor->buffer;
  if (file && file->is_open) {
    return ol_file_read_at(file->descriptor, (uint64_t)(first - (const char *)file->data), size,
                           destination);
  }
  memcpy(destination, first, size);
  return NULL;
}

void orlop_tensor_set_release(orlop_tensor_set *set) {
  if (set) ol_tensor_set_clear(set);
  ol_free(set);
}

size_t orlop_tensor_set_count(const orlop_tensor_set *set) {
  return set ? set->tensors.count : 0;
}

const char *orlop_tensor_set_name(const orlop_tensor_set *set, size_t index) {
  return index < orlop_tensor_set_count(set) ? set->tensors.items[index].name : NULL;
}

static ol_status hand_out(ol_tensor *stored, orlop_tensor **tensor) {
  OL_TRY(ol_tensor_aligned(stored, tensor));
  if (*tensor != stored) (*tensor)->read_only = true; /* so that no caller depends on the layout */
  return NULL;
}

orlop_status *orlop_tensor_set_get(const orlop_tensor_set *set, size_t index,
                                   orlop_tensor **tensor) {
  OL_REQUIRE_RESULT(tensor);
  OL_REQUIRE(set);
  if (index >= set->tensors.count) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "there is no tensor %zu in a set of %zu", index,
                    set->tensors.count);
  }
  return hand_out(set->tensors.items[index].tensor, tensor);
}

orlop_status *orlop_tensor_set_find(const orlop_tensor_set *set, const char *name,
                                    orlop_tensor **tensor) {
  OL_REQUIRE_RESULT(tensor);
  OL_REQUIRE(set);
  OL_REQUIRE(name);
  ol_tensor *stored = ol_tensor_set_find(set, name);
  if (!stored) return ol_error(ORLOP_INVALID_ARGUMENT, "the set has no tensor called '%s'", name);
  return hand_out(stored, tensor);
}

size_t orlop_tensor_set_metadata_count(const orlop_tensor_set *set) {
  return set ? set->metadata.count : 0;
}

const char *orlop_tensor_set_metadata(const orlop_tensor_set *set, size_t index,
                                      const char **value) {
  ol_metadata entry = {0};
  if (index < orlop_tensor_set_metadata_count(set)) entry = set->metadata.items[index];
  if (value) *value = entry.value;
  return entry.key;
}
