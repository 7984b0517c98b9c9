#include "base/memory.h"
#include "base/pool.h"
#include "compat/sessions/option_fields.h"
#include "runtime/device/device.h"

enum { SEQUENTIAL, PARALLEL };
enum { NO_OPTIMIZATION = 0, LAYOUT_OPTIMIZATION = 3, ALL_OPTIMIZATION = 99 };

ol_status ol_ort_options_create(OrtSessionOptions **options) {
  OL_REQUIRE_RESULT(options);
  OrtKeyValuePairs *config;
  OL_TRY(ol_ort_pairs_create(&config));
  *options = ol_alloc(1, sizeof **options);
  if (!*options) {
    ol_ort_pairs_release(config);
    return ol_out_of_memory();
  }
  (*options)->config = config;
  (*options)->log.level = -1;
  return NULL;
}

void ol_ort_options_release(OrtSessionOptions *options) {
  if (!options) return;
  ol_ort_options_keep_weights(options, 0);
  for (size_t i = 0; i < options->sources.count; i++)
    options->sources.items[i]->release(options->sources.items[i]);
  ol_device_release(options->device);
  ol_ort_pairs_release(options->config);
  ol_arena_release(&options->arena);
  ol_free(options);
}

void ol_ort_options_add_provider(OrtSessionOptions *options, orlop_device *device) {
  if (options->has_provider) return;
  options->has_provider = true;
  options->device = ol_device_retain(device);
}

ol_status ol_ort_options_add_source(OrtSessionOptions *options, ol_ort_operator_source *source) {
  OL_REQUIRE(options);
  if (!OL_PUSH(&options->arena, options->sources, source)) return ol_out_of_memory();
  source->retain(source);
  return NULL;
}

ol_ort_operator_source *ol_ort_options_source(const OrtSessionOptions *options, size_t index) {
  return options && index < options->sources.count ? options->sources.items[index] : NULL;
}

/* `text` may be NULL. A failure leaves *field as it was. */
static ol_status keep_string(OrtSessionOptions *options, const char *text, const char **field) {
  const char *copy = text ? ol_arena_string(&options->arena, text) : NULL;
  if (text && !copy) return ol_out_of_memory();
  *field = copy;
  return NULL;
}

/* A later size for one name replaces the earlier. */
static ol_status fix_dimension(OrtSessionOptions *options, ol_ort_fixed_dimension fixed) {
  for (size_t i = 0; i < options->dimensions.count; i++) {
    ol_ort_fixed_dimension *earlier = &options->dimensions.items[i];
    if (earlier->is_denotation != fixed.is_denotation || strcmp(earlier->name, fixed.name) != 0)
      continue;
    earlier->size = fixed.size;
    return NULL;
  }
  fixed.name = ol_arena_string(&options->arena, fixed.name);
  bool added = fixed.name && OL_PUSH(&options->arena, options->dimensions, fixed);
  return added ? NULL : ol_out_of_memory();
}

static ol_status copy_options(const OrtSessionOptions *from, OrtSessionOptions *to) {
  to->switches = from->switches;
  if (from->has_provider) ol_ort_options_add_provider(to, from->device);
  to->log = (ol_ort_log_settings){NULL, from->log.level, from->log.function, from->log.user};
  atomic_store(&to->load_is_cancelled, atomic_load(&from->load_is_cancelled));
  OL_TRY(keep_string(to, from->log.id, &to->log.id));
  OL_TRY(keep_string(to, from->profile_prefix, &to->profile_prefix));
  OL_TRY(keep_string(to, from->saved_model_path, &to->saved_model_path));
  const OrtKeyValuePairs *config = from->config;
  OL_TRY(ol_ort_pairs_set_each(to->config, config->keys, config->values, config->count));
  for (size_t i = 0; i < from->dimensions.count; i++)
    OL_TRY(fix_dimension(to, from->dimensions.items[i]));
  for (size_t i = 0; i < from->sources.count; i++)
    OL_TRY(ol_ort_options_add_source(to, from->sources.items[i]));
  for (size_t i = 0; i < from->weights.count; i++)
    OL_TRY(ol_ort_options_add_weight(to, from->weights.items[i]));
  return NULL;
}

ol_status ol_ort_options_clone(const OrtSessionOptions *options, OrtSessionOptions **clone) {
  OL_REQUIRE_RESULT(clone);
  OL_REQUIRE(options);
  OL_TRY(ol_ort_options_create(clone));
  ol_status status = copy_options(options, *clone);
  if (status) {
    ol_ort_options_release(*clone);
    *clone = NULL;
  }
  return status;
}

/* ---- Loading ---- */

static ol_status AddFreeDimensionOverride(OrtSessionOptions *options, const char *denotation,
                                          int64_t size) {
  OL_REQUIRE(options);
  OL_REQUIRE(denotation);
  return fix_dimension(options, (ol_ort_fixed_dimension){denotation, size, true});
}

static ol_status AddFreeDimensionOverrideByName(OrtSessionOptions *options, const char *name,
                                                int64_t size) {
  OL_REQUIRE(options);
  OL_REQUIRE(name);
  return fix_dimension(options, (ol_ort_fixed_dimension){name, size, false});
}

static ol_status SetOptimizedModelFilePath(OrtSessionOptions *options, const ORTCHAR_T *path) {
  OL_REQUIRE(options);
  OL_REQUIRE(path);
  ol_utf8_path utf8;
  OL_TRY(ol_path_from_system(path, &utf8));
  return keep_string(options, *utf8.text ? utf8.text : NULL, &options->saved_model_path);
}

static ol_status SessionOptionsSetLoadCancellationFlag(OrtSessionOptions *options, bool cancel) {
  OL_REQUIRE(options);
  atomic_store(&options->load_is_cancelled, cancel);
  return NULL;
}

ol_status ol_ort_check_load_cancelled(const OrtSessionOptions *options) {
  if (!options || !atomic_load(&options->load_is_cancelled)) return NULL;
  return ol_ort_error(ORT_MODEL_LOAD_CANCELED, "loading the model was cancelled");
}

/* ---- Running ---- */

static ol_status SetSessionGraphOptimizationLevel(OrtSessionOptions *options, int level) {
  OL_REQUIRE(options);
  if ((level < NO_OPTIMIZATION || level > LAYOUT_OPTIMIZATION) && level != ALL_OPTIMIZATION)
    return ol_error(ORLOP_INVALID_ARGUMENT, "%d is no level of optimization", level);
  options->switches.skips_rewrites = level == NO_OPTIMIZATION;
  return NULL;
}

static ol_status SetIntraOpNumThreads(OrtSessionOptions *options, int threads) {
  OL_REQUIRE(options);
  options->switches.threads = OL_MIN(OL_MAX(threads, 0), OL_MAX_THREADS);
  return NULL;
}

static ol_status DisablePerSessionThreads(OrtSessionOptions *options) {
  OL_REQUIRE(options);
  options->switches.uses_global_threads = true;
  return NULL;
}

static ol_status SessionOptionsSetEpSelectionPolicy(OrtSessionOptions *options, int policy) {
  OL_REQUIRE(options);
  options->switches.selection = (ol_ort_selection){0};
  return NULL;
}

static ol_status SessionOptionsSetEpSelectionPolicyDelegate(OrtSessionOptions *options,
                                                            EpSelectionDelegate *delegate,
                                                            void *state) {
  OL_REQUIRE(options);
  options->switches.selection = (ol_ort_selection){delegate, state};
  return NULL;
}

static ol_status EnableProfiling(OrtSessionOptions *options, const ORTCHAR_T *prefix) {
  OL_REQUIRE(options);
  OL_REQUIRE(prefix);
  ol_utf8_path utf8;
  OL_TRY(ol_path_from_system(prefix, &utf8));
  return keep_string(options, utf8.text, &options->profile_prefix);
}

static ol_status DisableProfiling(OrtSessionOptions *options) {
  OL_REQUIRE(options);
  options->profile_prefix = NULL;
  return NULL;
}

/* ---- Logging ---- */

static ol_status SetSessionLogId(OrtSessionOptions *options, const char *id) {
  OL_REQUIRE(options);
  OL_REQUIRE(id);
  return keep_string(options, id, &options->log.id);
}

static ol_status SetSessionLogSeverityLevel(OrtSessionOptions *options, int level) {
  OL_REQUIRE(options);
  options->log.level = level;
  return NULL;
}

static ol_status SetUserLoggingFunction(OrtSessionOptions *options, OrtLoggingFunction *function,
                                        void *user) {
  OL_REQUIRE(options);
  options->log.function = function;
  options->log.user = user;
  return NULL;
}

/* ---- Hints ----
 * Operators run one after another, in planned memory, and give the same bits on each run. */

/* Any further argument is not read. */
static ol_status accept_hint(OrtSessionOptions *options) {
  OL_REQUIRE(options);
  return NULL;
}

static ol_status SetSessionExecutionMode(OrtSessionOptions *options, int mode) {
  OL_REQUIRE(options);
  if (mode != SEQUENTIAL && mode != PARALLEL)
    return ol_error(ORLOP_INVALID_ARGUMENT, "%d is no mode of execution", mode);
  options->switches.execution_mode = mode;
  return NULL;
}

static ol_status EnableMemPattern(OrtSessionOptions *options) {
  OL_REQUIRE(options);
  options->switches.skips_memory_pattern = false;
  return NULL;
}

static ol_status DisableMemPattern(OrtSessionOptions *options) {
  OL_REQUIRE(options);
  options->switches.skips_memory_pattern = true;
  return NULL;
}

static ol_status GetSessionExecutionMode(const OrtSessionOptions *options, int *mode) {
  OL_REQUIRE_RESULT(mode);
  OL_REQUIRE(options);
  *mode = options->switches.execution_mode;
  return NULL;
}

static ol_status GetMemPatternEnabled(const OrtSessionOptions *options, int *is_enabled) {
  OL_REQUIRE_RESULT(is_enabled);
  OL_REQUIRE(options);
  *is_enabled = !options->switches.skips_memory_pattern;
  return NULL;
}

const ol_ort_entry ol_ort_session_options_slots[] = {
    OL_SLOT_WITH(CreateSessionOptions, ol_ort_options_create),
    OL_SLOT_WITH(ReleaseSessionOptions, ol_ort_options_release),
    OL_SLOT_WITH(CloneSessionOptions, ol_ort_options_clone),
    OL_SLOT(AddFreeDimensionOverride),
    OL_SLOT(AddFreeDimensionOverrideByName),
    OL_SLOT(SetOptimizedModelFilePath),
    OL_SLOT(SessionOptionsSetLoadCancellationFlag),
    OL_SLOT(SetSessionGraphOptimizationLevel),
    OL_SLOT(SetIntraOpNumThreads),
    OL_SLOT(DisablePerSessionThreads),
    OL_SLOT(SessionOptionsSetEpSelectionPolicy),
    OL_SLOT(SessionOptionsSetEpSelectionPolicyDelegate),
    OL_SLOT(EnableProfiling),
    OL_SLOT(DisableProfiling),
    OL_SLOT(SetSessionLogId),
    OL_SLOT(SetSessionLogSeverityLevel),
    OL_SLOT(SetUserLoggingFunction),
    OL_SLOT(SetSessionExecutionMode),
    OL_SLOT(EnableMemPattern),
    OL_SLOT(DisableMemPattern),
    OL_SLOT(GetSessionExecutionMode),
    OL_SLOT(GetMemPatternEnabled),
    OL_SLOT_WITH(EnableCpuMemArena, accept_hint),
    OL_SLOT_WITH(DisableCpuMemArena, accept_hint),
    OL_SLOT_WITH(SetInterOpNumThreads, accept_hint),
    OL_SLOT_WITH(SetSessionLogVerbosityLevel, accept_hint),
    OL_SLOT_WITH(SetDeterministicCompute, accept_hint),
    {0},
};
