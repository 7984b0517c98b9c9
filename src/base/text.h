/* Strings: building messages piece by piece, and matching names. */
#ifndef OL_BASE_TEXT_H
#define OL_BASE_TEXT_H

#include "base/status.h"

/* A zeroed text is empty. It remembers running out of memory, so appends need no checks. */
typedef struct {
  char *chars;
  size_t length;
  size_t capacity;
  bool failed;
} ol_text;

OL_PRINTF(2) void ol_text_add(ol_text *text, const char *format, ...);

/* Makes an error of the text, and frees the text. */
OL_NEVER_NULL ol_status ol_text_to_error(ol_text *text, orlop_code code);

/* Hands the characters over, for ol_free, and leaves the text empty. */
ol_status ol_text_take(ol_text *text, char **chars);

void ol_text_release(ol_text *text);

/* The rest of `text`; NULL unless it starts with `prefix`. */
const char *ol_after_prefix(const char *text, const char *prefix);

bool ol_ends_with(const char *text, const char *suffix);

/* Where `part` first lies in `whole`; NULL if it does not. */
const void *ol_find_bytes(ol_bytes whole, ol_bytes part);

/* In `pattern`, '*' stands for any characters and '?' for one. */
bool ol_glob_matches(const char *pattern, const char *name);

#endif
