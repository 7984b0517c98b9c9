#include "onnx/load_options.h"

#include "api/arguments.h"
#include "base/memory.h"
#include "formats/tensor_set.h"
#include "onnx/fix_dimensions.h"

orlop_status *orlop_load_options_create(orlop_load_options **options) {
  OL_REQUIRE_RESULT(options);
  *options = ol_alloc(1, sizeof **options);
  return *options ? NULL : ol_out_of_memory();
}

void orlop_load_options_release(orlop_load_options *options) {
  if (options) ol_load_options_clear(options);
  ol_free(options);
}

orlop_status *orlop_load_options_set_data_folder(orlop_load_options *options, const char *folder) {
  OL_REQUIRE(options);
  const char *copy = folder ? ol_arena_string(&options->arena, *folder ? folder : ".") : NULL;
  if (folder && !copy) return ol_out_of_memory();
  options->data_folder = copy;
  return NULL;
}

/* Takes over the reference to `file`. */
static ol_status add_file(orlop_load_options *options, const char *name, ol_buffer *file) {
  ol_status status = ol_load_options_add_file(options, name, file);
  ol_buffer_release(file);
  return status;
}

orlop_status *orlop_load_options_add_data_file(orlop_load_options *options, const char *name,
                                               const void *bytes, size_t size) {
  OL_REQUIRE(options);
  OL_REQUIRE(name);
  if (size) OL_REQUIRE(bytes);
  ol_buffer *file;
  OL_TRY(ol_buffer_copy_of(bytes, size, &file));
  return add_file(options, name, file);
}

orlop_status *orlop_load_options_borrow_data_file(orlop_load_options *options, const char *name,
                                                  const void *bytes, size_t size,
                                                  orlop_release_fn *release, void *context) {
  ol_buffer *file = NULL;
  ol_status status = !options         ? ol_null_argument(__func__, "options")
                     : !name          ? ol_null_argument(__func__, "name")
                     : size && !bytes ? ol_null_argument(__func__, "bytes")
                                      : ol_buffer_borrow(bytes, size, release, context, &file);
  if (!status) return add_file(options, name, file);
  if (release) release(context);
  return status;
}

orlop_status *orlop_load_options_set_reader(orlop_load_options *options, orlop_read_fn *read,
                                            void *user) {
  OL_REQUIRE(options);
  options->read = read;
  options->read_user = user;
  return NULL;
}

orlop_status *orlop_load_options_fix_dimension(orlop_load_options *options, const char *name,
                                               int64_t size) {
  OL_REQUIRE(options);
  OL_REQUIRE(name);
  return ol_add_fixed_dimension(options, (ol_fixed_dimension){name, .size = size});
}

orlop_status *orlop_load_options_fix_denoted_dimension(orlop_load_options *options,
                                                       const char *name, int64_t size) {
  OL_REQUIRE(options);
  OL_REQUIRE(name);
  return ol_add_fixed_dimension(options, (ol_fixed_dimension){name, .is_denotation = true, size});
}

orlop_status *orlop_load_options_add_initializer(orlop_load_options *options, const char *name,
                                                 orlop_tensor *tensor) {
  OL_REQUIRE(options);
  OL_REQUIRE(name);
  OL_REQUIRE(tensor);
  return ol_load_options_add_tensor(options, name, tensor, /*may_be_unknown=*/false);
}

orlop_status *orlop_load_options_add_initializers(orlop_load_options *options,
                                                  const orlop_tensor_set *set,
                                                  orlop_unknown_names unknown) {
  OL_REQUIRE(options);
  OL_REQUIRE(set);
  if (unknown != ORLOP_REFUSE_UNKNOWN && unknown != ORLOP_SKIP_UNKNOWN) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "%d is no way to treat unknown names", (int)unknown);
  }
  size_t earlier = options->tensors.count;
  ol_status status = NULL;
  for (size_t i = 0; !status && i < set->tensors.count; i++) {
    ol_named_tensor entry = set->tensors.items[i];
    status = ol_load_options_add_tensor(options, entry.name, entry.tensor,
                                        unknown == ORLOP_SKIP_UNKNOWN);
  }
  if (status) ol_load_options_keep_tensors(options, earlier);
  return status;
}
