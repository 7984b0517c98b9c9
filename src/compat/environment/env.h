/* OrtEnv, of which a process has one at a time, and logging. */
#ifndef OL_COMPAT_ENV_H
#define OL_COMPAT_ENV_H

#include "compat/ort.h"

typedef struct OrtEnv OrtEnv;

typedef enum {
  ORT_LOG_VERBOSE,
  ORT_LOG_INFO,
  ORT_LOG_WARNING,
  ORT_LOG_ERROR,
  ORT_LOG_FATAL
} OrtLoggingLevel;

typedef void OrtLoggingFunction(void *user, OrtLoggingLevel level, const char *category,
                                const char *id, const char *location, const char *message);

/* Immutable and counted. It needs no environment to stay alive. */
typedef struct OrtLogger OrtLogger;

/* What a session or a run changes about its environment's logging. */
typedef struct {
  const char *id;               /* NULL or "" for the environment's */
  int level;                    /* negative for the environment's */
  OrtLoggingFunction *function; /* NULL for the environment's */
  void *user;
} ol_ort_log_settings;

/* With no `env`, only what `settings` ask for is logged. `settings` may be NULL too. */
ol_status ol_ort_logger_create(const OrtEnv *env, const ol_ort_log_settings *settings,
                               OrtLogger **logger);

/* Both accept NULL. */
OrtLogger *ol_ort_logger_retain(const OrtLogger *logger);
void ol_ort_logger_release(OrtLogger *logger);

OL_PRINTF(3)
void ol_ort_log(const OrtLogger *logger, OrtLoggingLevel level, const char *format, ...);

/* Borrowed; NULL unless the environment was made with global threads. */
orlop_thread_pool *ol_ort_env_threads(const OrtEnv *env);

/* Whether a client has registered an allocator of its own for the CPU's memory. Sessions cannot
 * allocate from it, so they must refuse session.use_env_allocators then. */
bool ol_ort_env_has_custom_allocator(const OrtEnv *env);

#endif
