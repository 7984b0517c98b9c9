/* Making the strings of messages. */
#ifndef CLI_BASE_FORMAT_H
#define CLI_BASE_FORMAT_H

#include <stdarg.h>
#include <stddef.h>

#include "base/common.h"
#include "orlop.h"

/* Like printf, into a string that the caller frees. */
PRINTF(1) char *format_text(const char *format, ...);

/* The same, onto the end of *text, which may start as NULL. */
PRINTF(2) void append_text(char **text, const char *format, ...);

/* The message of `status`, which it frees, in a string that the caller frees; NULL for success. */
char *take_message(orlop_status *status);

/* The ending of a regular noun for this many. */
const char *plural(size_t count);

/* format_text for a function that passes its own arguments on. */
char *format_list(const char *format, va_list arguments);

#endif
