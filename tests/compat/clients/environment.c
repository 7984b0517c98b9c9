/* Environments, their logging and their threads. */
#include "client.h"

static void count_message(void *count, OrtLoggingLevel level, const char *category, const char *id,
                          const char *location, const char *message) {
  if (strcmp(category, "onnxruntime") == 0 && *location && *message) ++*(int *)count;
}

static void counted(char **arguments) {
  OrtEnv *first, *second;
  int messages = 0;
  MUST(CreateEnv(ORT_LOGGING_LEVEL_ERROR, "first", &first));
  MUST(CreateEnvWithCustomLogger(count_message, &messages, 0, "second", &second));
  printf("same %d, messages %d\n", first == second, messages);
  api->ReleaseEnv(first);
  SHOW(EnableTelemetryEvents(second));
  SHOW(DisableTelemetryEvents(second));
  SHOW(SetLanguageProjection(second, ORT_PROJECTION_CSHARP));
  api->ReleaseEnv(second);
  api->ReleaseEnv(NULL);
}

static void load(OrtEnv *env, const char *path, int *messages) {
  OrtSession *session;
  *messages = 0;
  MUST(CreateSession(env, path, NULL, &session));
  api->ReleaseSession(session);
  printf("logged %d\n", *messages > 0);
}

static void levels(char **arguments) {
  OrtEnv *env;
  int messages = 0;
  MUST(CreateEnvWithCustomLogger(count_message, &messages, ORT_LOGGING_LEVEL_ERROR, "id", &env));
  load(env, arguments[0], &messages);
  MUST(UpdateEnvWithCustomLogLevel(env, ORT_LOGGING_LEVEL_VERBOSE));
  load(env, arguments[0], &messages);
  MUST(UpdateEnvWithCustomLogLevel(env, ORT_LOGGING_LEVEL_FATAL));
  load(env, arguments[0], &messages);
  api->ReleaseEnv(env);
}

static void load_with_global_threads(OrtEnv *env, const char *path) {
  OrtSessionOptions *options;
  OrtSession *session;
  MUST(CreateSessionOptions(&options));
  MUST(DisablePerSessionThreads(options));
  if (!SHOW(CreateSession(env, path, options, &session))) api->ReleaseSession(session);
  api->ReleaseSessionOptions(options);
  api->ReleaseEnv(env);
}

static void global_threads(char **arguments) {
  OrtThreadingOptions *threading;
  OrtEnv *env;
  int messages = 0;
  MUST(CreateThreadingOptions(&threading));
  SHOW(SetGlobalIntraOpNumThreads(threading, 3));
  SHOW(SetGlobalInterOpNumThreads(threading, 1));
  SHOW(SetGlobalSpinControl(threading, 0));
  SHOW(SetGlobalSpinControl(threading, 2));
  SHOW(SetGlobalDenormalAsZero(threading));
  SHOW(SetGlobalIntraOpNumThreads(NULL, 3));

  MUST(CreateEnv(ORT_LOGGING_LEVEL_FATAL, "id", &env));
  load_with_global_threads(env, arguments[0]);
  MUST(CreateEnvWithGlobalThreadPools(ORT_LOGGING_LEVEL_FATAL, "id", threading, &env));
  load_with_global_threads(env, arguments[0]);
  MUST(CreateEnvWithCustomLoggerAndGlobalThreadPools(count_message, &messages, 0, "id", threading,
                                                     &env));
  load_with_global_threads(env, arguments[0]);
  printf("logged %d\n", messages > 0);
  api->ReleaseThreadingOptions(threading);
}

static void with_options(char **arguments) {
  OrtThreadingOptions *threading;
  OrtEnv *env;
  int messages = 0;
  MUST(CreateThreadingOptions(&threading));
  OrtEnvCreationOptions options = {ORT_API_VERSION, 9, "id", count_message, &messages, threading};
  SHOW(CreateEnvWithOptions(NULL, &env));
  SHOW(CreateEnvWithOptions(&options, &env));
  options.logging_severity_level = ORT_LOGGING_LEVEL_VERBOSE;
  options.log_id = NULL;
  SHOW(CreateEnvWithOptions(&options, &env));
  options.log_id = "id";
  MUST(CreateEnvWithOptions(&options, &env));
  load_with_global_threads(env, arguments[0]);
  printf("logged %d\n", messages > 0);
  api->ReleaseThreadingOptions(threading);
}

int main(int argc, char **argv) {
  const scenario scenarios[] = {{"counted", counted},
                                {"levels", levels},
                                {"global_threads", global_threads},
                                {"with_options", with_options}};
  return run_scenario(scenarios, COUNT(scenarios), argc, argv);
}
