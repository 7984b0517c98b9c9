/* OrtRunOptions, and the adapters that they switch on. An OrtLoraAdapter is an orlop_adapter. */
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "compat/environment/allocator.h"
#include "compat/sessions/session.h"

OrtRunOptions *ol_ort_run_options_retain(const OrtRunOptions *options) {
  OrtRunOptions *shared = (OrtRunOptions *)options;
  if (shared) atomic_fetch_add(&shared->references, 1);
  return shared;
}

void ol_ort_run_options_release(OrtRunOptions *options) {
  if (!options || atomic_fetch_sub(&options->references, 1) > 1) return;
  orlop_run_options_release(options->own);
  ol_ort_pairs_release(options->config);
  ol_free(options->tag);
  ol_free(options);
}

static ol_status CreateRunOptions(OrtRunOptions **options) {
  OL_REQUIRE_RESULT(options);
  *options = ol_alloc(1, sizeof **options);
  if (!*options) return ol_out_of_memory();
  **options = (OrtRunOptions){.references = 1, .log_level = -1};
  ol_status status = orlop_run_options_create(&(*options)->own);
  if (!status) status = ol_ort_pairs_create(&(*options)->config);
  if (status) {
    ol_ort_run_options_release(*options);
    *options = NULL;
  }
  return status;
}

static ol_status RunOptionsSetTerminate(OrtRunOptions *options) {
  OL_REQUIRE(options);
  orlop_run_options_cancel(options->own, 1);
  return NULL;
}

static ol_status RunOptionsUnsetTerminate(OrtRunOptions *options) {
  OL_REQUIRE(options);
  orlop_run_options_cancel(options->own, 0);
  return NULL;
}

static ol_status AddRunConfigEntry(OrtRunOptions *options, const char *key, const char *value) {
  OL_REQUIRE(options);
  return ol_ort_configure(options->config, key, value);
}

static const char *GetRunConfigEntry(const OrtRunOptions *options, const char *key) {
  return options && key ? ol_ort_pairs_get(options->config, key) : NULL;
}

/* ---- Logging ---- */

static ol_status RunOptionsSetRunTag(OrtRunOptions *options, const char *tag) {
  OL_REQUIRE(options);
  OL_REQUIRE(tag);
  ol_text text = {0};
  ol_text_add(&text, "%s", tag);
  char *copy;
  OL_TRY(ol_text_take(&text, &copy));
  ol_free(options->tag);
  options->tag = copy;
  return NULL;
}

static ol_status RunOptionsGetRunTag(const OrtRunOptions *options, const char **tag) {
  OL_REQUIRE_RESULT(tag);
  OL_REQUIRE(options);
  *tag = options->tag ? options->tag : "";
  return NULL;
}

static ol_status RunOptionsSetRunLogSeverityLevel(OrtRunOptions *options, int level) {
  OL_REQUIRE(options);
  options->log_level = level;
  return NULL;
}

static ol_status RunOptionsGetRunLogSeverityLevel(const OrtRunOptions *options, int *level) {
  OL_REQUIRE_RESULT(level);
  OL_REQUIRE(options);
  *level = options->log_level;
  return NULL;
}

static ol_status RunOptionsSetRunLogVerbosityLevel(OrtRunOptions *options, int level) {
  OL_REQUIRE(options);
  options->log_verbosity = level;
  return NULL;
}

static ol_status RunOptionsGetRunLogVerbosityLevel(const OrtRunOptions *options, int *level) {
  OL_REQUIRE_RESULT(level);
  OL_REQUIRE(options);
  *level = options->log_verbosity;
  return NULL;
}

/* ---- Adapters ----
 * An allocator only names the device that is to hold the tensors. */

static ol_status check_device(const OrtAllocator *allocator) {
  return allocator && allocator->Info ? ol_ort_check_memory(allocator->Info(allocator)) : NULL;
}

static ol_status CreateLoraAdapter(const ORTCHAR_T *path, OrtAllocator *allocator,
                                   orlop_adapter **adapter) {
  OL_REQUIRE_RESULT(adapter);
  OL_REQUIRE(path);
  ol_utf8_path utf8;
  OL_TRY(ol_path_from_system(path, &utf8));
  OL_TRY(check_device(allocator));
  ol_status status = orlop_adapter_load(utf8.text, NULL, adapter);
  return status && !ol_path_exists(utf8.text) ? ol_ort_report_as(ORT_INVALID_ARGUMENT, status)
                                              : status;
}

static ol_status CreateLoraAdapterFromArray(const void *bytes, size_t size, OrtAllocator *allocator,
                                            orlop_adapter **adapter) {
  OL_REQUIRE_RESULT(adapter);
  OL_TRY(check_device(allocator));
  return orlop_adapter_load_buffer(bytes, size, NULL, adapter);
}

static ol_status RunOptionsAddActiveLoraAdapter(OrtRunOptions *options,
                                                const orlop_adapter *adapter) {
  OL_REQUIRE(options);
  return orlop_run_options_add_adapter(options->own, adapter, 1);
}

const ol_ort_entry ol_ort_run_options_slots[] = {
    OL_SLOT(CreateRunOptions),
    OL_SLOT_WITH(ReleaseRunOptions, ol_ort_run_options_release),
    OL_SLOT(RunOptionsSetTerminate),
    OL_SLOT(RunOptionsUnsetTerminate),
    OL_SLOT(AddRunConfigEntry),
    OL_SLOT(GetRunConfigEntry),
    OL_SLOT(RunOptionsSetRunTag),
    OL_SLOT(RunOptionsGetRunTag),
    OL_SLOT(RunOptionsSetRunLogSeverityLevel),
    OL_SLOT(RunOptionsGetRunLogSeverityLevel),
    OL_SLOT(RunOptionsSetRunLogVerbosityLevel),
    OL_SLOT(RunOptionsGetRunLogVerbosityLevel),
    OL_SLOT(CreateLoraAdapter),
    OL_SLOT(CreateLoraAdapterFromArray),
    OL_SLOT_WITH(ReleaseLoraAdapter, orlop_adapter_release),
    OL_SLOT(RunOptionsAddActiveLoraAdapter),
    {0},
};
