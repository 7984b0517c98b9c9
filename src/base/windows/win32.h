/* Windows' API, and what the files of this folder share. */
#ifndef OL_BASE_WINDOWS_WIN32_H
#define OL_BASE_WINDOWS_WIN32_H

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include "base/os.h"

/* With this, others may do to an open file what they could on Linux. */
#define OL_SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

/* GetLastError's, and never 0. */
ol_os_error ol_last_error(void);

/* Both refuse malformed text. */
ol_os_error ol_to_utf16(const char *text, wchar_t wide[OL_WIDE_PATH_SIZE]);
ol_os_error ol_to_utf8(const wchar_t *wide, char *text, int size);

/* The absolute path, in a form that the wide functions take at any length. */
ol_os_error ol_wide_path(const char *path, wchar_t wide[OL_WIDE_PATH_SIZE]);

/* Of a time that counts tenths of microseconds from 1601. */
static inline uint64_t ol_since_1970(uint64_t ticks) {
  const uint64_t ticks_until_1970 = 116444736000000000;
  return (ticks - ticks_until_1970) * 100;
}

#endif
