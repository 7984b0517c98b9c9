/* UTF-8, through utf8proc. */
#ifndef OL_OPS_TEXT_UNICODE_UTF8_H
#define OL_OPS_TEXT_UNICODE_UTF8_H

#include <utf8proc.h>

#include "ops/text/tokens.h"

/* Reads the character that starts at byte `at`. Returns its size, or 0 if it is invalid. */
static inline size_t ol_read_character(ol_string text, size_t at, int32_t *character) {
  const uint8_t *bytes = text.data;
  utf8proc_ssize_t size =
      utf8proc_iterate(bytes + at, (utf8proc_ssize_t)(text.size - at), character);
  return size > 0 ? (size_t)size : 0;
}

/* SIZE_MAX if the text is not valid. */
static inline size_t ol_count_characters(ol_string text) {
  size_t count = 0;
  for (size_t at = 0; at < text.size; count++) {
    int32_t character;
    size_t size = ol_read_character(text, at, &character);
    if (!size) return SIZE_MAX;
    at += size;
  }
  return count;
}

static inline ol_status ol_check_utf8(ol_string text) {
  return ol_count_characters(text) == SIZE_MAX ? OL_BAD_INPUT("a string is not valid UTF-8") : NULL;
}

#endif
