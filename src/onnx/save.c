#include "onnx/save.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "graph/function.h"
#include "onnx/external.h"
#include "onnx/write.h"

#define UNNAMED_DATA_FILE "model.onnx.data"

ol_status ol_check_data_file_name(const char *name) {
  for (const char *part = name;; part++) {
    size_t length = strcspn(part, "/\\");
    if (length <= 2 && strspn(part, ".") == length) {
      return ol_error(ORLOP_INVALID_ARGUMENT,
                      "the data file '%s' is refused: it must lie inside the model's folder, by a "
                      "relative path without '.' or '..'",
                      name);
    }
    part += length;
    if (!*part) return NULL;
  }
}

/* A function that could not be read is saved as it was, so it must not refer to any file. */
static ol_status check_functions(const ol_functions *functions) {
  for (size_t i = 0; functions && i < functions->all.count; i++) {
    const ol_function *function = functions->all.items[i];
    if (!function->fault || !function->has_external_data) continue;
    return ol_error(function->fault->code, "cannot save the function '%s': %s", function->name,
                    function->fault->message);
  }
  return NULL;
}

/* Leaves placement->data_file NULL if nothing goes there. */
static ol_status place_tensors(const ol_model *model, const orlop_save_options *given,
                               const char *default_file, ol_placement *placement,
                               ol_saved_sizes *sizes) {
  OL_TRY(check_functions(model->functions));
  orlop_save_options options = given ? *given : OL_DEFAULT_SAVE_OPTIONS;
  *placement = (ol_placement){.smallest = options.smallest_external};
  OL_TRY(ol_onnx_measure(model, placement, sizes));
  if (sizes->model <= options.external_above) return NULL;

  placement->data_file = options.data_file ? options.data_file : default_file;
  OL_TRY(ol_onnx_measure(model, placement, sizes));

  /* Other readers cannot always find the external data of subgraphs and functions. */
  uint64_t limit = OL_MAX(options.external_above, OL_PROTOBUF_LIMIT);
  placement->includes_nested = sizes->model > limit;
  if (placement->includes_nested) OL_TRY(ol_onnx_measure(model, placement, sizes));
  if (sizes->data == 0) placement->data_file = NULL;
  if (sizes->model <= limit) return NULL;
  return ol_error(ORLOP_UNSUPPORTED,
                  "even without its external tensors the model takes %" PRIu64
                  " bytes, and the limit is %" PRIu64,
                  sizes->model, limit);
}

static ol_status locate_data_file(ol_data_files *files, const char *name, const char **path) {
  if (strcmp(name, ol_path_name(files->model_path)) == 0) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "the data file '%s' has the model's own name", name);
  }
  const char *folder = ol_path_folder(&files->arena, files->model_path);
  *path = folder ? ol_arena_concat(&files->arena, folder, name) : NULL;
  if (!*path) return ol_out_of_memory();
  if (ol_path_name(name) != name) {
    const char *subfolder = ol_path_folder(&files->arena, *path);
    if (!subfolder) return ol_out_of_memory();
    OL_TRY(ol_data_files_check_target(files, subfolder));
  }
  return ol_data_files_check_target(files, *path);
}

static ol_status save_files(const ol_model *model, const orlop_save_options *options,
                            ol_data_files *files) {
  const char *default_file =
      ol_arena_concat(&files->arena, ol_path_name(files->model_path), ".data");
  if (!default_file) return ol_out_of_memory();
  ol_placement placement;
  ol_saved_sizes sizes;
  OL_TRY(place_tensors(model, options, default_file, &placement, &sizes));
  const char *data_path = NULL;
  if (placement.data_file) OL_TRY(locate_data_file(files, placement.data_file, &data_path));

  ol_sink file, data;
  ol_sink_open_file(&file, files->model_path);
  ol_onnx_write(model, &placement, &file);
  if (!data_path || file.status) return ol_sink_finish_file(&file);
  ol_sink_open_file(&data, data_path);
  ol_onnx_write_data(model, &placement, &data);
  return ol_sink_finish_pair(&file, &data);
}

ol_status ol_onnx_save(const ol_model *model, const orlop_save_options *options, const char *path) {
  ol_data_files files = {.model_path = path};
  ol_status status = save_files(model, options, &files);
  ol_data_files_release(&files);
  return status;
}

ol_status ol_onnx_save_stream(const ol_model *model, const orlop_save_options *options,
                              orlop_write_fn *write, void *user) {
  ol_placement placement;
  ol_saved_sizes sizes;
  OL_TRY(place_tensors(model, options, UNNAMED_DATA_FILE, &placement, &sizes));
  ol_sink sink;
  if (placement.data_file) {
    ol_sink_open_callback(&sink, write, user, placement.data_file);
    ol_onnx_write_data(model, &placement, &sink);
    OL_TRY(ol_sink_finish_callback(&sink));
  }
  ol_sink_open_callback(&sink, write, user, NULL);
  ol_onnx_write(model, &placement, &sink);
  return ol_sink_finish_callback(&sink);
}

ol_status ol_onnx_save_buffers(const ol_model *model, const orlop_save_options *options,
                               void **bytes, size_t *size, void **data, size_t *data_size) {
  ol_placement placement;
  ol_saved_sizes sizes;
  OL_TRY(place_tensors(model, options, UNNAMED_DATA_FILE, &placement, &sizes));
  ol_sink sink = {0};
  if (placement.data_file) {
    ol_sink_reserve(&sink, (size_t)OL_MIN(sizes.data, SIZE_MAX));
    ol_onnx_write_data(model, &placement, &sink);
    OL_TRY(ol_sink_finish_memory(&sink, data, data_size));
  }
  ol_onnx_write(model, &placement, &sink);
  ol_status status = ol_sink_finish_memory(&sink, bytes, size);
  if (status) {
    ol_free(*data);
    *data = NULL;
    *data_size = 0;
  }
  return status;
}
