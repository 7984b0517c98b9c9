#include "base/library.h"

#include "base/path.h"
#include "base/windows/win32.h"

/* A file's own folder is searched for the libraries that it needs. */
static ol_os_error load(const char *path, bool is_file, ol_library **library) {
  *library = NULL;
  wchar_t wide[OL_WIDE_PATH_SIZE];
  ol_os_error error = is_file ? ol_wide_path(path, wide) : ol_to_utf16(path, wide);
  if (error) return error;
  DWORD usual_mode;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &usual_mode); /* or a failure would open a dialog */
  *library = (ol_library *)LoadLibraryExW(wide, NULL, is_file ? LOAD_WITH_ALTERED_SEARCH_PATH : 0);
  error = *library ? 0 : ol_last_error();
  SetThreadErrorMode(usual_mode, NULL);
  return error;
}

static bool has_folder(const char *path) {
  return ol_path_name(path) != path;
}

ol_status ol_library_open(const char *path, ol_library **library) {
  *library = NULL;
  if (!*path) return ol_error(ORLOP_INVALID_ARGUMENT, "the library's path is empty");
  ol_os_error error = load(path, has_folder(path) || ol_path_exists(path), library);
  if (!error) return NULL;
  return ol_error(ORLOP_IO_ERROR, "cannot load the library '%s': %s", path,
                  ol_os_reason(error).text);
}

/* Orlop's own choices are the back ends and their drivers. */
ol_status ol_library_load_for_good(const char *path, ol_library **library) {
  *library = NULL;
  return ol_error(ORLOP_IO_ERROR, "Orlop has no GPU back ends for Windows");
}

static ol_library *find_module(DWORD flags, const void *name) {
  HMODULE module;
  return GetModuleHandleExW(flags, name, &module) ? (ol_library *)module : NULL;
}

ol_library *ol_library_pin(const void *address) {
  return address ? find_module(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, address) : NULL;
}

const char *ol_library_own_path(ol_arena *arena) {
  static const char marker;
  ol_library *self = ol_library_pin(&marker);
  wchar_t wide[OL_WIDE_PATH_SIZE];
  DWORD length = self ? GetModuleFileNameW((HMODULE)self, wide, OL_COUNT(wide)) : 0;
  ol_library_close(self);
  char path[OL_PATH_SIZE];
  if (length == 0 || length == OL_COUNT(wide) || ol_to_utf8(wide, path, sizeof path)) return NULL;
  return ol_arena_string(arena, path);
}

ol_library *ol_library_find(const char *file_name) {
  wchar_t wide[OL_WIDE_PATH_SIZE];
  return ol_to_utf16(file_name, wide) ? NULL : find_module(0, wide);
}

ol_library *ol_library_program(void) {
  return find_module(0, NULL);
}

ol_library_fn *ol_library_function(ol_library *library, const char *name) {
  return (ol_library_fn *)GetProcAddress((HMODULE)library, name);
}

void ol_library_close(void *library) {
  if (library) FreeLibrary(library);
}
