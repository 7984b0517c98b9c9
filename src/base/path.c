#include "base/path.h"

#include <string.h>

#include "base/os.h"

const char *ol_path_name(const char *path) {
  const char *name = path + ol_os_root_length(path);
  for (const char *separator; (separator = strpbrk(name, OL_PATH_SEPARATORS));)
    name = separator + 1;
  return name;
}

const char *ol_path_folder(ol_arena *arena, const char *path) {
  size_t length = (size_t)(ol_path_name(path) - path);
  return length ? ol_arena_substring(arena, path, length) : "./";
}

bool ol_path_is_absolute(const char *path) {
  return ol_os_root_length(path) > 0;
}

const char *ol_path_plain(ol_arena *arena, const char *path) {
  if (ol_path_is_absolute(path) || path[0] == '\\') return "";
  char *plain = OL_NEW(arena, char, strlen(path) + 1);
  if (!plain) return NULL;
  size_t length = 0;
  while (*path) {
    size_t size = strcspn(path, "/\\");
    if (size == 2 && strncmp(path, "..", size) == 0) {
      if (length == 0) return "";
      const char *separator = strrchr(plain, '/');
      length = separator ? (size_t)(separator - plain) : 0;
    } else if (size > 1 || *path != '.') {
      if (length) plain[length++] = '/';
      memcpy(plain + length, path, size);
      length += size;
    }
    plain[length] = '\0';
    path += size + strspn(path + size, "/\\");
  }
  return plain;
}

ol_status ol_path_resolve(ol_arena *arena, const char *path, const char **resolved) {
  char buffer[OL_PATH_SIZE];
  *resolved = NULL;
  ol_os_error error = ol_os_resolve(path, buffer);
  if (error)
    return ol_error(ORLOP_IO_ERROR, "cannot open '%s': %s", path, ol_os_reason(error).text);
  *resolved = ol_arena_string(arena, buffer);
  return *resolved ? NULL : ol_out_of_memory();
}

bool ol_path_is_below(const char *path, const char *folder) {
  size_t length = strlen(folder);
  if (length && folder[length - 1] == '/') length--;
  return strncmp(path, folder, length) == 0 && path[length] == '/';
}

bool ol_path_exists(const char *path) {
  ol_file_kind kind;
  return !ol_os_kind(path, &kind);
}

bool ol_path_is_folder(const char *path) {
  ol_file_kind kind;
  return !ol_os_kind(path, &kind) && kind == OL_FOLDER;
}

ol_status ol_path_make_folder(const char *path) {
  ol_os_error error = ol_os_make_folder(path);
  if (!error) return NULL;
  return ol_error(ORLOP_IO_ERROR, "cannot make the folder '%s': %s", path,
                  ol_os_reason(error).text);
}

void ol_path_remove_empty_folder(const char *path) {
  ol_os_remove_folder(path);
}

ol_status ol_path_make_folders(ol_arena *arena, const char *path) {
  size_t length = ol_os_root_length(path);
  do {
    length += strspn(path + length, OL_PATH_SEPARATORS);
    length += strcspn(path + length, OL_PATH_SEPARATORS);
    const char *folder = ol_arena_substring(arena, path, length);
    if (!folder) return ol_out_of_memory();

    /* Asking only afterwards leaves no moment in which another process could make it. */
    ol_status status = ol_path_make_folder(folder);
    if (status && !ol_path_is_folder(folder)) return status;
    ol_status_free(status);
  } while (path[length]);
  return NULL;
}
