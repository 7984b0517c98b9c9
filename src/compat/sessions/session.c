/* Making and ending sessions. */
#include "compat/sessions/session.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "compat/environment/allocator.h"
#include "compat/sessions/option_fields.h"

/* So that a callback can wait for another run of its session. */
#define FEWEST_ASYNC_THREADS 2

static void ReleaseSession(OrtSession *session) {
  if (!session) return;
  ol_queue_destroy(session->async_runs);
  ol_ort_profile_release(&session->profile, /*was_used=*/session->session != NULL);
  orlop_session_release(session->session);
  orlop_model_release(session->model);
  ol_ort_logger_release(session->logger);
  ol_free(session);
}

static bool config_says(const OrtSessionOptions *options, const char *key, const char *value) {
  const char *entry = ol_ort_config_entry(options, key);
  return entry && strcmp(entry, value) == 0;
}

/* What is asked for here cannot be done, and is no mere hint. */
static ol_status check_config(const OrtSessionOptions *options) {
  if (config_says(options, "session.disable_cpu_ep_fallback", "1"))
    return ol_ort_error(options->device ? ORT_NOT_IMPLEMENTED : ORT_FAIL,
                        "'session.disable_cpu_ep_fallback' forbids the CPU, which %s",
                        options->device ? "Orlop cannot rule out: it places operators as it runs"
                                        : "is the only provider");
  if (config_says(options, "ep.context_enable", "1"))
    return ol_ort_error(
        ORT_NOT_IMPLEMENTED,
        "'ep.context_enable' asks for a compiled model, which Orlop does not write");
  if (!options->saved_model_path) return NULL;
  const char *format = ol_ort_config_entry(options, "session.save_model_format");
  if (format ? strcmp(format, "ORT") != 0 : !ol_ends_with(options->saved_model_path, ".ort"))
    return NULL;
  return ol_ort_error(ORT_NOT_IMPLEMENTED,
                      "Orlop does not write the .ort format; save '%s' as .onnx",
                      options->saved_model_path);
}

static ol_status choose_data_file(const OrtSessionOptions *options, orlop_save_options *saving) {
  const char *file =
      ol_ort_config_entry(options, "session.optimized_model_external_initializers_file_name");
  const char *smallest = ol_ort_config_entry(
      options, "session.optimized_model_external_initializers_min_size_in_bytes");
  if (!file || !*file) return NULL;
  OL_TRY(orlop_save_options_set_data_file(saving, file));
  OL_TRY(orlop_save_options_set_external_above(saving, 0));
  if (!smallest) return NULL;
  char *end;
  uint64_t size = strtoull(smallest, &end, 10);
  if (end != smallest && !*end) return orlop_save_options_set_smallest_external(saving, size);
  return ol_ort_error(ORT_FAIL,
                      "the smallest size of an external initializer is '%s', which is no number",
                      smallest);
}

/* Rewrites belong to a program and not to the model, so what is saved is the graph as it was
 * written, with the supplied weights and fixed dimensions. */
static ol_status save_model(const orlop_model *model, const OrtSessionOptions *options) {
  orlop_save_options *saving;
  OL_TRY(orlop_save_options_create(&saving));
  ol_status status = choose_data_file(options, saving);
  if (!status) status = orlop_model_save_with(model, saving, options->saved_model_path);
  orlop_save_options_release(saving);
  return status;
}

static ol_status open_session(OrtSession *session, ol_ort_setup *setup, const char *path,
                              ol_bytes bytes) {
  const OrtSessionOptions *options = setup->options;
  session->logger = ol_ort_logger_retain(setup->logger);
  if (options) OL_TRY(check_config(options));
  OL_TRY(ol_ort_profile_start(&session->profile, setup));
  OL_TRY(ol_ort_check_load_cancelled(options));
  OL_TRY(ol_ort_load_model(setup, path, bytes, &session->model));
  OL_TRY(ol_ort_check_load_cancelled(options));
  if (options) OL_TRY(ol_ort_select_devices(&options->switches.selection, session->model));
  OL_TRY(orlop_session_create(session->model, setup->running, &session->session));
  OL_TRY(ol_ort_check_load_cancelled(options));
  if (options && options->saved_model_path) OL_TRY(save_model(session->model, options));

  int threads = orlop_session_threads(session->session);
  ol_ort_log(session->logger, ORT_LOG_INFO, "the session is ready, with %zu nodes and %d threads",
             orlop_model_node_count(session->model), threads);
  return ol_queue_create((size_t)OL_MAX(threads, FEWEST_ASYNC_THREADS), &session->async_runs);
}

static ol_status create_session(const OrtEnv *env, const char *path, ol_bytes bytes,
                                const OrtSessionOptions *options, OrtSession **session) {
  *session = ol_alloc(1, sizeof **session);
  if (!*session) return ol_out_of_memory();
  ol_ort_setup setup;
  ol_status status = ol_ort_setup_init(&setup, env, options);
  if (!status) status = open_session(*session, &setup, path, bytes);
  ol_ort_setup_release(&setup);
  if (status) {
    ReleaseSession(*session);
    *session = NULL;
  }
  return status;
}

static ol_status CreateSession(const OrtEnv *env, const ORTCHAR_T *path,
                               const OrtSessionOptions *options, OrtSession **session) {
  OL_REQUIRE_RESULT(session);
  OL_REQUIRE(env);
  OL_REQUIRE(path);
  ol_utf8_path utf8;
  OL_TRY(ol_path_from_system(path, &utf8));
  return create_session(env, utf8.text, (ol_bytes){0}, options, session);
}

static ol_status CreateSessionFromArray(const OrtEnv *env, const void *bytes, size_t size,
                                        const OrtSessionOptions *options, OrtSession **session) {
  OL_REQUIRE_RESULT(session);
  OL_REQUIRE(env);
  return create_session(env, NULL, (ol_bytes){bytes, size}, options, session);
}

/* ---- Shared packed weights ----
 * All sessions share the packed forms of one tensor or one file, so a container holds nothing. */

typedef struct OrtPrepackedWeightsContainer OrtPrepackedWeightsContainer;

static ol_status CreatePrepackedWeightsContainer(OrtPrepackedWeightsContainer **container) {
  OL_REQUIRE_RESULT(container);
  *container = ol_alloc(1, 1);
  return *container ? NULL : ol_out_of_memory();
}

static ol_status CreateSessionWithPrepackedWeightsContainer(const OrtEnv *env,
                                                            const ORTCHAR_T *path,
                                                            const OrtSessionOptions *options,
                                                            OrtPrepackedWeightsContainer *container,
                                                            OrtSession **session) {
  return CreateSession(env, path, options, session);
}

static ol_status CreateSessionFromArrayWithPrepackedWeightsContainer(
    const OrtEnv *env, const void *bytes, size_t size, const OrtSessionOptions *options,
    OrtPrepackedWeightsContainer *container, OrtSession **session) {
  return CreateSessionFromArray(env, bytes, size, options, session);
}

/* ---- Profiling and tuning ---- */

static ol_status SessionEndProfiling(OrtSession *session, OrtAllocator *allocator, char **path) {
  OL_REQUIRE_RESULT(path);
  OL_REQUIRE(session);
  OL_REQUIRE(allocator);
  const char *written;
  OL_TRY(ol_ort_profile_end(&session->profile, &written));
  return ol_ort_give_string(allocator, written, path);
}

static ol_status SessionGetProfilingStartTimeNs(const OrtSession *session, uint64_t *time) {
  OL_REQUIRE_RESULT(time);
  OL_REQUIRE(session);
  if (session->profile.record) *time = orlop_profile_start_time(session->profile.record);
  return NULL;
}

/* These are hints. */
static ol_status SetEpDynamicOptions(OrtSession *session, const char *const *keys,
                                     const char *const *values, size_t count) {
  OL_REQUIRE(session);
  OL_REQUIRE_EACH(keys, count);
  OL_REQUIRE_EACH(values, count);
  return count ? NULL : ol_error(ORLOP_INVALID_ARGUMENT, "SetEpDynamicOptions: no option is given");
}

const ol_ort_entry ol_ort_session_slots[] = {
    OL_SLOT(CreateSession),
    OL_SLOT(CreateSessionFromArray),
    OL_SLOT(ReleaseSession),
    OL_SLOT(CreatePrepackedWeightsContainer),
    OL_SLOT_WITH(ReleasePrepackedWeightsContainer, ol_free),
    OL_SLOT(CreateSessionWithPrepackedWeightsContainer),
    OL_SLOT(CreateSessionFromArrayWithPrepackedWeightsContainer),
    OL_SLOT(SessionEndProfiling),
    OL_SLOT(SessionGetProfilingStartTimeNs),
    OL_SLOT(SetEpDynamicOptions),
    {0},
};
