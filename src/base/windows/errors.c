/* Windows' errors. The common ones become errno values, so that messages are the same everywhere.
 */
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "base/windows/win32.h"

static const struct {
  DWORD code;
  int number;
} common[] = {
    {ERROR_SUCCESS, EIO},
    {ERROR_FILE_NOT_FOUND, ENOENT},
    {ERROR_PATH_NOT_FOUND, ENOENT},
    {ERROR_ACCESS_DENIED, EACCES},
    {ERROR_FILE_EXISTS, EEXIST},
    {ERROR_ALREADY_EXISTS, EEXIST},
    {ERROR_DIRECTORY, ENOTDIR},
    {ERROR_DISK_FULL, ENOSPC},
    {ERROR_HANDLE_DISK_FULL, ENOSPC},
    {ERROR_FILENAME_EXCED_RANGE, ENAMETOOLONG},
    {ERROR_INSUFFICIENT_BUFFER, ENAMETOOLONG},
    {ERROR_NO_UNICODE_TRANSLATION, EILSEQ},
};

ol_os_error ol_last_error(void) {
  DWORD code = GetLastError();
  for (size_t i = 0; i < OL_COUNT(common); i++) {
    if (common[i].code == code) return common[i].number;
  }
  return -(int)(code & INT_MAX);
}

/* In the user's language, less the full stop. False if there is none that fits. */
static bool find_message(DWORD code, ol_reason *reason) {
  wchar_t wide[sizeof reason->text];
  DWORD flags =
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
  DWORD length = FormatMessageW(flags, NULL, code, 0, wide, OL_COUNT(wide), NULL);
  while (length && wcschr(L". \r\n", wide[length - 1])) wide[--length] = L'\0';
  return length && !ol_to_utf8(wide, reason->text, sizeof reason->text);
}

ol_reason ol_os_reason(ol_os_error error) {
  ol_reason reason;
  if (error >= 0) {
    const char *text = error == EILSEQ ? "it is not valid Unicode" : strerror(error);
    (void)snprintf(reason.text, sizeof reason.text, "%s", text);
  } else if (!find_message((DWORD)-error, &reason)) {
    (void)snprintf(reason.text, sizeof reason.text, "Windows' error %d", -error);
  }
  return reason;
}
