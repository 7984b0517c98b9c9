/* See base/platform.h. It spares the rest of the library <windows.h> and its macros. */
#ifndef OL_BASE_WINDOWS_TYPES_H
#define OL_BASE_WINDOWS_TYPES_H

#include <stddef.h>

#define OL_PATH_SEPARATORS "/\\"
#define OL_LIBRARY_FILE(name) name ".dll"

/* The limit on a path, in UTF-16 units and then in bytes of UTF-8. */
#define OL_WIDE_PATH_SIZE 4096
#define OL_PATH_SIZE (3 * OL_WIDE_PATH_SIZE)

typedef wchar_t ol_system_char;
#define OL_SYSTEM_TEXT(literal) L"" literal

typedef struct {
  const char *text;
  char room[OL_PATH_SIZE];
} ol_utf8_path;

/* SRWLOCK, CONDITION_VARIABLE and INIT_ONCE are each one pointer, which starts as NULL. */
typedef struct {
  void *state;
} ol_mutex, ol_condition, ol_once_flag;

#define OL_MUTEX_INITIALIZER {NULL}
#define OL_CONDITION_INITIALIZER {NULL}
#define OL_ONCE_INITIALIZER {NULL}

typedef struct {
  void *handle;
  void *(*run)(void *argument);
  void *argument;
} ol_thread;

#endif
