/* Loading libraries of operators, for ONNX Runtime's API and for Orlop's own. */
#include "api/plugin.h"
#include "compat/operators/domain.h"
#include "compat/operators/exceptions.h"

#define ORT_ENTRY "RegisterCustomOps"

typedef ol_status register_fn(OrtSessionOptions *options, const void *api_base);

typedef struct {
  register_fn *function;
  OrtSessionOptions *options;
} registration;

static ol_status call_register(void *context) {
  const registration *r = context;
  return r->function(r->options, orlop_ort_api_base());
}

/* Takes over `library`. Even a function that fails may have added domains, so it is held first. */
static ol_status register_with(OrtSessionOptions *options, ol_library *library,
                               ol_library_fn *function) {
  OL_TRY(ol_ort_options_hold_library(options, library));
  registration r = {(register_fn *)function, options};
  return ol_ort_guard(call_register, &r, ORT_RUNTIME_EXCEPTION);
}

static ol_status register_library(OrtSessionOptions *options, const char *path) {
  OL_REQUIRE(options);
  OL_REQUIRE(path);
  ol_library *library;
  OL_TRY(ol_ort_report_as(ORT_FAIL, ol_library_open(path, &library)));
  ol_library_fn *function = ol_library_function(library, ORT_ENTRY);
  if (function) return register_with(options, library, function);
  ol_library_close(library);
  return ol_ort_error(ORT_FAIL, "the library '%s' does not export " ORT_ENTRY, path);
}

static ol_status RegisterCustomOpsLibrary_V2(OrtSessionOptions *options, const ORTCHAR_T *path) {
  ol_utf8_path utf8;
  OL_TRY(ol_path_from_system(path, &utf8));
  return register_library(options, utf8.text);
}

/* The handle is a reference of the client's own, so it may be closed at any time. */
static ol_status RegisterCustomOpsLibrary(OrtSessionOptions *options, const char *path,
                                          ol_library **handle) {
  OL_REQUIRE_RESULT(handle);
  OL_TRY(register_library(options, path));
  return ol_library_open(path, handle);
}

static ol_status RegisterCustomOpsUsingFunction(OrtSessionOptions *options, const char *name) {
  OL_REQUIRE(options);
  OL_REQUIRE(name);
  ol_library *program = ol_library_program();
  ol_library_fn *function = program ? ol_library_function(program, name) : NULL;
  ol_library_close(program);
  if (function) return register_with(options, ol_library_pin((const void *)function), function);
  return ol_ort_error(ORT_FAIL, "neither the program nor a global library exports '%s'", name);
}

const ol_ort_entry ol_ort_library_slots[] = {
    OL_SLOT(RegisterCustomOpsLibrary),
    OL_SLOT(RegisterCustomOpsLibrary_V2),
    OL_SLOT(RegisterCustomOpsUsingFunction),
    {0},
};

/* ---- Orlop's own API. Both kinds of loading take over the library. ---- */

static ol_status load_ort_kind(ol_library *library, ol_library_fn *function,
                               orlop_plugin **plugin) {
  OrtSessionOptions *options;
  ol_status status = ol_ort_options_create(&options);
  if (status) {
    ol_library_close(library);
    return status;
  }
  status = register_with(options, library, function);
  if (!status) status = ol_ort_plugin_of_options(options, /*logger=*/NULL, plugin);
  ol_ort_options_release(options);
  return status;
}

static ol_status load_either_kind(ol_library *library, orlop_plugin **plugin) {
  ol_library_fn *function = ol_library_function(library, OL_PLUGIN_SYMBOL);
  if (function) return ol_plugin_from_library(library, (orlop_plugin_fn *)function, plugin);
  function = ol_library_function(library, ORT_ENTRY);
  if (function) return load_ort_kind(library, function, plugin);
  ol_library_close(library);
  return ol_error(ORLOP_PLUGIN_ERROR, "it exports neither " OL_PLUGIN_SYMBOL " nor " ORT_ENTRY);
}

orlop_status *orlop_plugin_load(const char *path, orlop_plugin **plugin) {
  OL_REQUIRE_RESULT(plugin);
  OL_REQUIRE(path);
  ol_library *library;
  OL_TRY(ol_library_open(path, &library));
  ol_status status = load_either_kind(library, plugin);
  return OL_ANNOTATE(status, "cannot load the plug-in '%s'", path);
}
