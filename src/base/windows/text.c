#include "base/text.h"

#include <string.h>

#include "base/path.h"
#include "base/windows/win32.h"

const void *ol_find_bytes(ol_bytes whole, ol_bytes part) {
  if (part.size == 0) return whole.data;
  const char *next = whole.data;
  for (size_t left = whole.size; left >= part.size; left--, next++) {
    if (*next == *(const char *)part.data && memcmp(next, part.data, part.size) == 0) return next;
  }
  return NULL;
}

ol_os_error ol_to_utf16(const char *text, wchar_t wide[OL_WIDE_PATH_SIZE]) {
  int count = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide, OL_WIDE_PATH_SIZE);
  return count ? 0 : ol_last_error();
}

ol_os_error ol_to_utf8(const wchar_t *wide, char *text, int size) {
  int count = WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide, -1, text, size, NULL, NULL);
  return count ? 0 : ol_last_error();
}

ol_status ol_path_from_system(const ol_system_char *given, ol_utf8_path *path) {
  path->text = NULL;
  if (!given) return NULL;
  ol_os_error error = ol_to_utf8(given, path->room, sizeof path->room);
  if (error) return ol_error(ORLOP_INVALID_ARGUMENT, "a bad path: %s", ol_os_reason(error).text);
  path->text = path->room;
  return NULL;
}
