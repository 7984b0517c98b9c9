#include "base/text.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

static bool reserve(ol_text *text, size_t more) {
  if (text->length + more < text->capacity) return true;
  size_t capacity = (text->length + more + 1) * 2;
  char *chars = ol_realloc(text->chars, capacity);
  if (!chars) return false;
  text->chars = chars;
  text->capacity = capacity;
  return true;
}

void ol_text_add(ol_text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  if (length < 0 || !reserve(text, (size_t)length)) {
    text->failed = true;
    return;
  }
  va_start(arguments, format);
  vsnprintf(text->chars + text->length, (size_t)length + 1, format, arguments);
  va_end(arguments);
  text->length += (size_t)length;
}

ol_status ol_text_to_error(ol_text *text, orlop_code code) {
  ol_status status =
      text->failed ? ol_out_of_memory() : ol_error(code, "%s", text->chars ? text->chars : "");
  ol_text_release(text);
  return status;
}

ol_status ol_text_take(ol_text *text, char **chars) {
  ol_text_add(text, "%s", "");
  *chars = text->failed ? NULL : text->chars;
  if (*chars) text->chars = NULL;
  ol_text_release(text);
  return *chars ? NULL : ol_out_of_memory();
}

void ol_text_release(ol_text *text) {
  ol_free(text->chars);
  *text = (ol_text){0};
}

bool ol_glob_matches(const char *pattern, const char *name) {
  /* Only the last star ever needs to take more characters. */
  const char *after_star = NULL;
  const char *star_end = NULL;
  while (*name) {
    if (*pattern == '*') {
      after_star = ++pattern;
      star_end = name;
    } else if (*pattern == '?' || *pattern == *name) {
      pattern++;
      name++;
    } else if (after_star) {
      pattern = after_star;
      name = ++star_end;
    } else {
      return false;
    }
  }
  while (*pattern == '*') pattern++;
  return *pattern == '\0';
}

const char *ol_after_prefix(const char *text, const char *prefix) {
  size_t length = strlen(prefix);
  return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool ol_ends_with(const char *text, const char *suffix) {
  size_t length = strlen(text);
  return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}
