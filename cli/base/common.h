/* What every file uses. */
#ifndef CLI_BASE_COMMON_H
#define CLI_BASE_COMMON_H

#include <stdbool.h>
#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#endif
