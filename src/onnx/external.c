#include "onnx/external.h"

#include <string.h>

#include "base/path.h"

/* Like ol_path_resolve, but where nothing is there it succeeds with NULL. */
static ol_status resolve_if_present(ol_arena *arena, const char *path, const char **resolved) {
  ol_status status = ol_path_resolve(arena, path, resolved);
  if (!status || status->code != ORLOP_IO_ERROR) return status;
  ol_status_free(status);
  return NULL;
}

static ol_status find_folders(ol_data_files *files) {
  if (files->real_folder) return NULL;
  const char *folder = ol_path_folder(&files->arena, files->model_path);
  if (!folder) return ol_out_of_memory();
  OL_TRY(ol_path_resolve(&files->arena, folder, &folder));
  files->given_folder = ol_path_append(&files->arena, folder, strcmp(folder, "/") ? "/" : "");
  if (!files->given_folder) return ol_out_of_memory();

  const char *model;
  OL_TRY(resolve_if_present(&files->arena, files->model_path, &model));
  files->real_folder = model ? ol_path_folder(&files->arena, model) : files->given_folder;
  return files->real_folder ? NULL : ol_out_of_memory();
}

static bool is_permitted(const ol_data_files *files, const char *resolved) {
  return ol_path_is_below(resolved, files->given_folder) ||
         ol_path_is_below(resolved, files->real_folder);
}

static ol_status refuse(orlop_code code, const char *location) {
  return ol_error(code, "the data file '%s' is refused: it must lie inside the model's folder",
                  location);
}

static ol_status locate(ol_data_files *files, const char *location, const char **resolved) {
  if (ol_path_is_absolute(location)) return refuse(ORLOP_INVALID_MODEL, location);
  OL_TRY(find_folders(files));
  const char *given = ol_path_append(&files->arena, files->given_folder, location);
  const char *real = ol_path_append(&files->arena, files->real_folder, location);
  if (!given || !real) return ol_out_of_memory();
  OL_TRY(resolve_if_present(&files->arena, given, resolved));
  if (!*resolved) OL_TRY(resolve_if_present(&files->arena, real, resolved));
  if (!*resolved) {
    /* The error must not tell which files exist elsewhere. */
    if (strstr(location, "../")) return refuse(ORLOP_INVALID_MODEL, location);
    OL_TRY(ol_path_resolve(&files->arena, given, resolved));
  }
  return is_permitted(files, *resolved) ? NULL : refuse(ORLOP_INVALID_MODEL, location);
}

static ol_status map_once(ol_data_files *files, const char *path, ol_buffer **mapping) {
  *mapping = ol_map_get(&files->by_path, path);
  if (*mapping) return NULL;
  OL_TRY(ol_buffer_map(path, mapping));
  if (!OL_PUSH(&files->arena, files->mappings, *mapping)) {
    ol_buffer_release(*mapping);
    return ol_out_of_memory();
  }
  return ol_map_put(&files->by_path, &files->arena, path, *mapping) ? NULL : ol_out_of_memory();
}

ol_status ol_data_files_map(ol_data_files *files, const char *location, ol_buffer **mapping) {
  *mapping = ol_map_get(&files->by_location, location);
  if (*mapping) return NULL;
  if (!files->model_path) {
    return ol_error(ORLOP_INVALID_ARGUMENT,
                    "its elements are in the file '%s', which a model read from memory cannot "
                    "find; load the model by its path",
                    location);
  }
  const char *path = NULL;
  OL_TRY(locate(files, location, &path));
  OL_TRY(map_once(files, path, mapping));
  const char *key = ol_arena_string(&files->arena, location);
  if (key && ol_map_put(&files->by_location, &files->arena, key, *mapping)) return NULL;
  return ol_out_of_memory();
}

ol_status ol_data_files_check_target(ol_data_files *files, const char *path) {
  const char *resolved;
  OL_TRY(resolve_if_present(&files->arena, path, &resolved));
  if (!resolved) return NULL;
  OL_TRY(find_folders(files));
  return is_permitted(files, resolved) ? NULL : refuse(ORLOP_INVALID_ARGUMENT, path);
}

void ol_data_files_release(ol_data_files *files) {
  for (size_t i = 0; i < files->mappings.count; i++) ol_buffer_release(files->mappings.items[i]);
  ol_arena_release(&files->arena);
  *files = (ol_data_files){0};
}
