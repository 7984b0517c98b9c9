/* The names of base/os.h. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "base/system.h"
#include "base/windows/win32.h"

/* Without one of these, a folder's path must leave room within MAX_PATH for a name of 8.3. */
#define LONG_PREFIX L"\\\\?\\"
#define LONG_SHARE_PREFIX L"\\\\?\\UNC\\"
#define LONGEST_PLAIN_PATH (MAX_PATH - 13)

/* FileRenameInfoEx and its flags, which MinGW 10 lacks. */
#define RENAME_WITH_FLAGS ((FILE_INFO_BY_HANDLE_CLASS)22)
#define REPLACE_AS_POSIX_DOES 3

static bool is_separator(char c) {
  return c == '/' || c == '\\';
}

static size_t skip_parts(const char *path, size_t length, int count) {
  while (count--) {
    length += strcspn(path + length, OL_PATH_SEPARATORS);
    length += strspn(path + length, OL_PATH_SEPARATORS);
  }
  return length;
}

/* "\\?\C:\" has the form of a share, "\\server\share\". */
size_t ol_os_root_length(const char *path) {
  if (is_separator(path[0]) && is_separator(path[1]))
    return skip_parts(path, 2, _strnicmp(path + 2, "?\\UNC\\", 6) == 0 ? 4 : 2);
  size_t drive = isascii(path[0]) && isalpha(path[0]) && path[1] == ':' ? 2 : 0;
  return drive + strspn(path + drive, OL_PATH_SEPARATORS);
}

static bool starts_with(const wchar_t *text, const wchar_t *prefix) {
  return wcsncmp(text, prefix, wcslen(prefix)) == 0;
}

static void replace_start(wchar_t *text, size_t length, const wchar_t *start) {
  wmemmove(text + wcslen(start), text + length, wcslen(text + length) + 1);
  wmemcpy(text, start, wcslen(start));
}

ol_os_error ol_wide_path(const char *path, wchar_t wide[OL_WIDE_PATH_SIZE]) {
  if (!*path) return ENOENT;
  wchar_t given[OL_WIDE_PATH_SIZE];
  ol_os_error error = ol_to_utf16(path, given);
  if (error) return error;

  /* A prefix turns off all tidying of the path, so that comes first. */
  DWORD room = OL_WIDE_PATH_SIZE - OL_COUNT(LONG_SHARE_PREFIX);
  DWORD length = GetFullPathNameW(given, room, wide, NULL);
  if (length == 0) return ol_last_error();
  if (length >= room) return ENAMETOOLONG;
  bool has_prefix = starts_with(wide, LONG_PREFIX) || starts_with(wide, L"\\\\.\\");
  if (has_prefix || length <= LONGEST_PLAIN_PATH) return 0;
  if (starts_with(wide, L"\\\\")) {
    replace_start(wide, 2, LONG_SHARE_PREFIX);
  } else {
    replace_start(wide, 0, LONG_PREFIX);
  }
  return 0;
}

static ol_os_error ask_for_final_path(const wchar_t *path, wchar_t result[OL_WIDE_PATH_SIZE]) {
  HANDLE handle = CreateFileW(path, FILE_READ_ATTRIBUTES, OL_SHARE_ALL, NULL, OPEN_EXISTING,
                              FILE_FLAG_BACKUP_SEMANTICS, NULL);
  if (handle == INVALID_HANDLE_VALUE) return ol_last_error();
  DWORD length = GetFinalPathNameByHandleW(handle, result, OL_WIDE_PATH_SIZE, VOLUME_NAME_DOS);
  ol_os_error error = length ? 0 : ol_last_error();
  CloseHandle(handle);
  return length < OL_WIDE_PATH_SIZE ? error : ENAMETOOLONG;
}

/* Some drivers cannot tell, and nor can Wine for a long path. But what is no link lies where its
 * folder does, so this asks for ever shorter starts of the absolute `path`. */
static ol_os_error find_final_path(const wchar_t *path, wchar_t result[OL_WIDE_PATH_SIZE]) {
  wchar_t start[OL_WIDE_PATH_SIZE];
  wcscpy(start, path);
  for (ol_os_error error; (error = ask_for_final_path(start, result));) {
    /* What is absent has every attribute. */
    if (GetFileAttributesW(start) & FILE_ATTRIBUTE_REPARSE_POINT) return error;
    wchar_t *separator = wcsrchr(start, L'\\');
    if (!separator || separator == start) return error;
    *separator = L'\0';
    if (separator[-1] == L':') {
      wcscpy(result, start);
      break;
    }
  }
  const wchar_t *rest = path + wcslen(start);
  size_t length = wcslen(result);
  if (length + wcslen(rest) >= OL_WIDE_PATH_SIZE) return ENAMETOOLONG;
  wmemcpy(result + length, rest, wcslen(rest) + 1);
  return 0;
}

ol_os_error ol_os_resolve(const char *path, char resolved[OL_PATH_SIZE]) {
  wchar_t given[OL_WIDE_PATH_SIZE], wide[OL_WIDE_PATH_SIZE];
  ol_os_error error = ol_wide_path(path, given);
  if (!error) error = find_final_path(given, wide);
  if (error) return error;

  if (starts_with(wide, LONG_SHARE_PREFIX)) {
    replace_start(wide, wcslen(LONG_SHARE_PREFIX), L"\\\\");
  } else if (starts_with(wide, LONG_PREFIX)) {
    replace_start(wide, wcslen(LONG_PREFIX), L"");
  }
  for (wchar_t *next = wide; (next = wcschr(next, L'\\'));) *next = L'/';
  return ol_to_utf8(wide, resolved, OL_PATH_SIZE);
}

/* DeleteFileW may refuse a mapped file, whereas this one goes with its last mapping. */
static ol_os_error remove_wide(const wchar_t *path) {
  HANDLE handle = CreateFileW(path, DELETE, OL_SHARE_ALL, NULL, OPEN_EXISTING,
                              FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT, NULL);
  if (handle == INVALID_HANDLE_VALUE) return ol_last_error();
  CloseHandle(handle);
  return 0;
}

ol_os_error ol_os_remove(const char *path) {
  wchar_t wide[OL_WIDE_PATH_SIZE];
  ol_os_error error = ol_wide_path(path, wide);
  return error ? error : remove_wide(wide);
}

/* One step even if `to` is in use, but only on NTFS, and from Windows 10. */
static bool rename_over_open_file(const wchar_t *from, const wchar_t *to) {
  HANDLE handle = CreateFileW(from, DELETE, OL_SHARE_ALL, NULL, OPEN_EXISTING,
                              FILE_FLAG_OPEN_REPARSE_POINT, NULL);
  if (handle == INVALID_HANDLE_VALUE) return false;
  struct {
    DWORD flags;
    HANDLE folder;
    DWORD name_size;
    wchar_t name[OL_WIDE_PATH_SIZE];
  } request = {REPLACE_AS_POSIX_DOES, NULL, (DWORD)(wcslen(to) * sizeof *to)};
  wmemcpy(request.name, to, wcslen(to));
  bool succeeded = SetFileInformationByHandle(handle, RENAME_WITH_FLAGS, &request, sizeof request);
  CloseHandle(handle);
  return succeeded;
}

/* A file in use cannot be replaced, but can be moved. A crash between the two moves leaves both
 * files whole, under other names. */
static ol_os_error rename_in_two_steps(const wchar_t *from, const wchar_t *to,
                                       const char *to_in_utf8) {
  char name[OL_PATH_SIZE + 32];
  wchar_t aside[OL_WIDE_PATH_SIZE];
  (void)snprintf(name, sizeof name, "%s.%016" PRIx64 ".old", to_in_utf8, ol_entropy());
  ol_os_error error = ol_wide_path(name, aside);
  if (error) return error;
  if (!MoveFileExW(to, aside, 0)) return ol_last_error();
  if (!MoveFileExW(from, to, 0)) {
    error = ol_last_error();
    MoveFileExW(aside, to, 0);
    return error;
  }
  remove_wide(aside);
  return 0;
}

ol_os_error ol_os_rename(const char *from, const char *to) {
  wchar_t wide_from[OL_WIDE_PATH_SIZE], wide_to[OL_WIDE_PATH_SIZE];
  ol_os_error error = ol_wide_path(from, wide_from);
  if (!error) error = ol_wide_path(to, wide_to);
  if (error) return error;
  if (MoveFileExW(wide_from, wide_to, MOVEFILE_REPLACE_EXISTING)) return 0;

  /* Windows gives one code for a file in use, a read-only file and a folder. */
  error = ol_last_error();
  DWORD refusing = FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_READONLY;
  if (error != EACCES || GetFileAttributesW(wide_to) & refusing) return error;
  if (rename_over_open_file(wide_from, wide_to)) return 0;
  return rename_in_two_steps(wide_from, wide_to, to);
}

ol_os_error ol_os_make_folder(const char *path) {
  wchar_t wide[OL_WIDE_PATH_SIZE];
  ol_os_error error = ol_wide_path(path, wide);
  return error || CreateDirectoryW(wide, NULL) ? error : ol_last_error();
}

ol_os_error ol_os_remove_folder(const char *path) {
  wchar_t wide[OL_WIDE_PATH_SIZE];
  ol_os_error error = ol_wide_path(path, wide);
  return error || RemoveDirectoryW(wide) ? error : ol_last_error();
}
