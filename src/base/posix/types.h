/* See base/platform.h. */
#ifndef OL_BASE_POSIX_TYPES_H
#define OL_BASE_POSIX_TYPES_H

#include <pthread.h>

#define OL_PATH_SEPARATORS "/"
#define OL_LIBRARY_FILE(name) "lib" name ".so"

/* Bytes enough for any path that the system takes. */
#define OL_PATH_SIZE 4096

typedef char ol_system_char;
#define OL_SYSTEM_TEXT(literal) literal

typedef struct {
  const char *text;
} ol_utf8_path;

typedef pthread_mutex_t ol_mutex;
typedef pthread_cond_t ol_condition;
typedef pthread_once_t ol_once_flag;
typedef pthread_t ol_thread;

#define OL_MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#define OL_CONDITION_INITIALIZER PTHREAD_COND_INITIALIZER
#define OL_ONCE_INITIALIZER PTHREAD_ONCE_INIT

#endif
