#include "onnx/load_options.h"

#include "base/path.h"
#include "graph/plugin.h"

ol_status ol_load_options_add_file(orlop_load_options *options, const char *name, ol_buffer *file) {
  const char *plain = ol_path_plain(&options->arena, name);
  if (!plain) return ol_out_of_memory();
  if (!*plain) {
    return ol_error(ORLOP_INVALID_ARGUMENT,
                    "'%s' cannot name a data file: give the name that the model has for it, which "
                    "is relative to the model's folder and stays inside it",
                    name);
  }
  if (ol_map_get(&options->data_files_by_name, plain)) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "the data file '%s' is given twice", plain);
  }
  if (!OL_PUSH(&options->arena, options->data_files, file)) return ol_out_of_memory();
  if (!ol_map_put(&options->data_files_by_name, &options->arena, plain, file)) {
    options->data_files.count--;
    return ol_out_of_memory();
  }
  ol_buffer_retain(file);
  return NULL;
}

ol_status ol_load_options_add_tensor(orlop_load_options *options, const char *name,
                                     ol_tensor *tensor, bool may_be_unknown) {
  if (ol_load_options_tensor(options, name)) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "the tensor '%s' is supplied twice", name);
  }
  ol_arena *arena = &options->arena;
  ol_supplied_tensor *entry = OL_NEW(arena, ol_supplied_tensor, 1);
  if (!entry) return ol_out_of_memory();
  *entry = (ol_supplied_tensor){.name = ol_arena_string(arena, name),
                                .index = options->tensors.count,
                                .may_be_unknown = may_be_unknown};
  if (!entry->name || !ol_map_put(&options->tensors_by_name, arena, entry->name, entry) ||
      !OL_PUSH(arena, options->tensors, entry)) {
    return ol_out_of_memory();
  }
  entry->tensor = ol_tensor_retain(tensor);
  return NULL;
}

void ol_load_options_keep_tensors(orlop_load_options *options, size_t count) {
  while (options->tensors.count > count) {
    ol_tensors_release(&options->tensors.items[--options->tensors.count]->tensor, 1);
  }
}

const ol_supplied_tensor *ol_load_options_tensor(const orlop_load_options *options,
                                                 const char *name) {
  const ol_supplied_tensor *entry = options ? ol_map_get(&options->tensors_by_name, name) : NULL;
  /* A map cannot forget, so an entry that was taken back stays there with no tensor. */
  return entry && entry->tensor ? entry : NULL;
}

void ol_load_options_clear(orlop_load_options *options) {
  ol_load_options_keep_tensors(options, 0);
  for (size_t i = 0; i < options->data_files.count; i++) {
    ol_buffer_release(options->data_files.items[i]);
  }
  for (size_t i = 0; i < options->plugins.count; i++) ol_plugin_release(options->plugins.items[i]);
  ol_arena_release(&options->arena);
  *options = (orlop_load_options){0};
}
