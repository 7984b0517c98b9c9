/* What all parts of ONNX Runtime's C API share: its errors, and the slots of its table.
 *
 * A function that fills a slot is static and has the slot's name. An OrtStatus is an ol_status, so
 * Orlop's own errors pass through as they are. */
#ifndef OL_COMPAT_ORT_H
#define OL_COMPAT_ORT_H

#include "api/arguments.h"
#include "base/path.h"

/* The newest version of the API that is served. */
#define OL_ORT_VERSION 32

#define OL_ORT_CPU_PROVIDER "CPUExecutionProvider"

/* The API's paths are UTF-16 on Windows. ol_path_from_system converts them. */
typedef ol_system_char ORTCHAR_T;

typedef enum {
  ORT_OK,
  ORT_FAIL,
  ORT_INVALID_ARGUMENT,
  ORT_NO_SUCHFILE,
  ORT_NO_MODEL,
  ORT_ENGINE_ERROR,
  ORT_RUNTIME_EXCEPTION,
  ORT_INVALID_PROTOBUF,
  ORT_MODEL_LOADED,
  ORT_NOT_IMPLEMENTED,
  ORT_INVALID_GRAPH,
  ORT_EP_FAIL,
  ORT_MODEL_LOAD_CANCELED,
  ORT_MODEL_REQUIRES_COMPILATION,
  ORT_NOT_FOUND
} OrtErrorCode;

OL_NEVER_NULL OL_PRINTF(2) ol_status ol_ort_error(OrtErrorCode code, const char *format, ...);

/* Has the API report `code` for an error, unless it has been given a code already or is a lack of
 * memory. Returns `status`, which may be NULL. */
ol_status ol_ort_report_as(OrtErrorCode code, ol_status status);

/* For where ONNX Runtime throws an exception, which hides any code that the error had. */
ol_status ol_ort_thrown(ol_status status);

/* The code that was given, or else the nearest to Orlop's. */
OrtErrorCode ol_ort_code(const orlop_status *status);

/* As in base/status.h. */
#if defined(__clang_analyzer__) && !defined(OL_DEFINING_ORT_STATUS)
#define ol_ort_error(...) OL_ASSUME_ERROR(ol_ort_error(__VA_ARGS__))
#endif

enum {
#define OL_STATUS_SLOT(name) OL_SLOT_##name,
#define OL_VOID_SLOT OL_STATUS_SLOT
#define OL_VALUE_SLOT OL_STATUS_SLOT
#include "compat/slots.inc"
#undef OL_STATUS_SLOT
#undef OL_VOID_SLOT
#undef OL_VALUE_SLOT
};

typedef void ol_ort_fn(void);

/* A file lists its functions in an array that ends in {0}, and parts.inc names that array. */
typedef struct {
  int slot;
  ol_ort_fn *function;
} ol_ort_entry;

#define OL_SLOT(name) {OL_SLOT_##name, (ol_ort_fn *)(name)}

/* For a function that fills several. */
#define OL_SLOT_WITH(name, function) {OL_SLOT_##name, (ol_ort_fn *)(function)}

static inline void ol_ort_fill(ol_ort_fn **table, const ol_ort_entry *entries) {
  for (; entries->function; entries++) table[entries->slot] = entries->function;
}

/* OrtApi, with a function in every slot. */
ol_ort_fn *const *ol_ort_api(void);

#endif
