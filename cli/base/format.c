#include "base/format.h"

#include <stdio.h>
#include <stdlib.h>

char *format_list(const char *format, va_list arguments) {
  char *text;
  if (vasprintf(&text, format, arguments) < 0) {
    fputs("orlop: out of memory\n", stderr);
    exit(EXIT_FAILURE);
  }
  return text;
}

char *format_text(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = format_list(format, arguments);
  va_end(arguments);
  return text;
}

void append_text(char **text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *more = format_list(format, arguments);
  va_end(arguments);
  char *longer = format_text("%s%s", *text ? *text : "", more);
  free(more);
  free(*text);
  *text = longer;
}

char *take_message(orlop_status *status) {
  char *message = status ? format_text("%s", orlop_status_message(status)) : NULL;
  orlop_status_free(status);
  return message;
}

const char *plural(size_t count) {
  return count == 1 ? "" : "s";
}
