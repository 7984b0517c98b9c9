/* The environment is static, so that a handle that is used after its release gets an error. */
#include "base/pool.h"
#include "base/system.h"
#include "compat/environment/instance.h"
#include "compat/environment/logger.h"
#include "compat/environment/threading.h"

static OrtEnv instance;
static ol_mutex mutex = OL_MUTEX_INITIALIZER;

ol_status ol_ort_env_lock(const OrtEnv *env) {
  ol_lock(&mutex);
  if (env == &instance && instance.references) return NULL;
  ol_unlock(&mutex);
  return ol_ort_error(ORT_INVALID_ARGUMENT, "the environment %s",
                      env ? "has been released" : "is NULL");
}

void ol_ort_env_unlock(void) {
  ol_unlock(&mutex);
}

ol_status ol_ort_logger_create(const OrtEnv *env, const ol_ort_log_settings *settings,
                               OrtLogger **logger) {
  ol_lock(&mutex);
  ol_status status = ol_ort_logger_derive(env ? env->logger : NULL, settings, logger);
  ol_unlock(&mutex);
  return status;
}

orlop_thread_pool *ol_ort_env_threads(const OrtEnv *env) {
  return env ? env->threads : NULL; /* it never changes while a client holds the environment */
}

bool ol_ort_env_has_custom_allocator(const OrtEnv *env) {
  ol_lock(&mutex);
  const OrtAllocator *shared = env ? env->shared_allocator : NULL;
  ol_unlock(&mutex);
  return shared && !ol_ort_is_own_allocator(shared);
}

static void clear(OrtEnv *env) {
  ol_ort_logger_release(env->logger);
  ol_pool_release(env->threads);
  *env = (OrtEnv){0};
}

static ol_status start(OrtEnv *env, const ol_ort_log_settings *logging,
                       const OrtThreadingOptions *threading) {
  ol_status status = ol_ort_logger_derive(NULL, logging, &env->logger);
  if (!status && threading)
    status = ol_pool_create(OL_MIN(OL_MAX(threading->threads, 0), OL_MAX_THREADS), &env->threads);
  if (status) clear(env);
  return status;
}

/* While there is an environment, later calls share it, and their settings count for nothing. */
static ol_status acquire(ol_ort_log_settings logging, const OrtThreadingOptions *threading,
                         OrtEnv **env) {
  OL_REQUIRE_RESULT(env);
  logging.level = OL_MAX(logging.level, ORT_LOG_VERBOSE);
  ol_lock(&mutex);
  bool is_first = instance.references == 0;
  ol_status status = is_first ? start(&instance, &logging, threading) : NULL;
  if (!status) instance.references++;
  OrtLogger *logger = ol_ort_logger_retain(instance.logger);
  ol_unlock(&mutex);
  if (status) return status;

  if (is_first)
    ol_ort_log(logger, ORT_LOG_INFO, "Orlop " ORLOP_VERSION " stands in for ONNX Runtime");
  ol_ort_logger_release(logger);
  *env = &instance;
  return NULL;
}

static void ReleaseEnv(OrtEnv *env) {
  ol_lock(&mutex);
  if (env == &instance && env->references && --env->references == 0) clear(env);
  ol_unlock(&mutex);
}

static ol_status CreateEnv(int level, const char *id, OrtEnv **env) {
  return acquire((ol_ort_log_settings){.id = id, .level = level}, NULL, env);
}

static ol_status CreateEnvWithCustomLogger(OrtLoggingFunction *function, void *user, int level,
                                           const char *id, OrtEnv **env) {
  return acquire((ol_ort_log_settings){id, level, function, user}, NULL, env);
}

static ol_status CreateEnvWithGlobalThreadPools(int level, const char *id,
                                                const OrtThreadingOptions *threading,
                                                OrtEnv **env) {
  return acquire((ol_ort_log_settings){.id = id, .level = level}, threading, env);
}

static ol_status CreateEnvWithCustomLoggerAndGlobalThreadPools(OrtLoggingFunction *function,
                                                               void *user, int level,
                                                               const char *id,
                                                               const OrtThreadingOptions *threading,
                                                               OrtEnv **env) {
  return acquire((ol_ort_log_settings){id, level, function, user}, threading, env);
}

typedef struct {
  uint32_t version;
  int32_t level;
  const char *id;
  OrtLoggingFunction *function;
  void *user;
  const OrtThreadingOptions *threading;
  const OrtKeyValuePairs *for_provider_libraries; /* of which none is ever loaded */
} OrtEnvCreationOptions;

static ol_status CreateEnvWithOptions(const OrtEnvCreationOptions *options, OrtEnv **env) {
  OL_REQUIRE_RESULT(env);
  OL_REQUIRE(options);
  OL_REQUIRE(options->id);
  OL_TRY(ol_ort_check_log_level(options->level));
  ol_ort_log_settings logging = {options->id, options->level, options->function, options->user};
  return acquire(logging, options->threading, env);
}

/* Sessions that exist already keep their level. */
static ol_status UpdateEnvWithCustomLogLevel(OrtEnv *env, int level) {
  OL_TRY(ol_ort_check_log_level(level));
  OL_TRY(ol_ort_env_lock(env));
  OrtLogger *changed;
  ol_status status =
      ol_ort_logger_derive(env->logger, &(ol_ort_log_settings){.level = level}, &changed);
  if (!status) {
    ol_ort_logger_release(env->logger);
    env->logger = changed;
  }
  ol_ort_env_unlock();
  return status;
}

/* Orlop has no telemetry, so there is none to switch, or to label with a language. */
static ol_status set_telemetry(const OrtEnv *env) {
  OL_REQUIRE(env);
  return NULL;
}

static ol_status SetLanguageProjection(const OrtEnv *env, int language) {
  return set_telemetry(env);
}

const ol_ort_entry ol_ort_env_slots[] = {
    OL_SLOT(CreateEnv),
    OL_SLOT(CreateEnvWithCustomLogger),
    OL_SLOT(CreateEnvWithGlobalThreadPools),
    OL_SLOT(CreateEnvWithCustomLoggerAndGlobalThreadPools),
    OL_SLOT(CreateEnvWithOptions),
    OL_SLOT(ReleaseEnv),
    OL_SLOT(UpdateEnvWithCustomLogLevel),
    OL_SLOT_WITH(EnableTelemetryEvents, set_telemetry),
    OL_SLOT_WITH(DisableTelemetryEvents, set_telemetry),
    OL_SLOT(SetLanguageProjection),
    {0},
};
