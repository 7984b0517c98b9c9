#define OL_DEFINING_STATUS
#include "base/status.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

static orlop_status out_of_memory = {ORLOP_OUT_OF_MEMORY, "out of memory"};

ol_status ol_out_of_memory(void) {
  return &out_of_memory;
}

/* A status whose message is the formatted text, followed by ": cause" if there is a cause. */
static ol_status format_status(orlop_code code, const char *cause, const char *format,
                               va_list arguments) {
  va_list copy;
  va_copy(copy, arguments);
  int length = vsnprintf(NULL, 0, format, copy);
  va_end(copy);
  if (length < 0) return NULL;

  size_t size = (size_t)length + (cause ? strlen(cause) + 2 : 0) + 1;
  ol_status status = ol_alloc(1, sizeof *status + size);
  if (!status) return NULL;
  char *message = (char *)(status + 1);
  vsnprintf(message, size, format, arguments);
  if (cause) snprintf(message + length, size - (size_t)length, ": %s", cause);
  *status = (orlop_status){code, message};
  return status;
}

ol_status ol_verror(orlop_code code, const char *format, va_list arguments) {
  ol_status status = format_status(code, NULL, format, arguments);
  return status ? status : &out_of_memory;
}

ol_status ol_error(orlop_code code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  ol_status status = ol_verror(code, format, arguments);
  va_end(arguments);
  return status;
}

ol_status ol_add_context(ol_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  ol_status longer = format_status(status->code, status->message, format, arguments);
  va_end(arguments);
  if (!longer) return status;
  const char *message = longer->message;
  *longer = *status;
  longer->message = message;
  ol_status_free(status);
  return longer;
}

/* A back end has a static status of its own, so that is told by where its message lies. */
void ol_status_free(ol_status status) {
  if (status && status->message == (const char *)(status + 1)) ol_free(status);
}
