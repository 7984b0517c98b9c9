/* What an OrtValue consists of, for the files of this folder. */
#ifndef OL_COMPAT_VALUES_LAYOUT_H
#define OL_COMPAT_VALUES_LAYOUT_H

#include "compat/environment/allocator.h"
#include "compat/values/type_info.h"
#include "compat/values/value.h"

/* The types inside a value. Each part is ORLOP_UNDEFINED where it is unknown or does not apply. */
typedef struct {
  ONNXType kind;       /* of an absent optional: what it would be, if a model says */
  orlop_dtype key;     /* of a map, or of the maps in a sequence */
  orlop_dtype element; /* of the innermost tensors */
} ol_ort_nesting;

struct OrtValue {
  atomic_size_t references;
  ol_tensor *tensor;
  ol_ort_nesting nesting;
  OrtMemoryInfo *memory; /* NULL for ol_ort_cpu_memory() */
  void *data;            /* as clients see it: of an empty tensor, NULL or what they gave */

  /* Once a string has changed its size, `strings` has the elements in place of the tensor, and
   * `blocks` the memory of those that were written. */
  ol_string *strings;
  char **blocks;

  /* A sequence that a client made shares its tensors, so later writes to them show in it. */
  OrtValue **items;
};

static inline const void *ol_ort_elements(const OrtValue *value) {
  return value->strings ? value->strings : value->tensor->data;
}

static inline size_t ol_ort_count(const OrtValue *value) {
  return ol_type_count(&value->tensor->type);
}

/* Like ol_ort_value_wrap, but takes over the reference, on failure too. */
ol_status ol_ort_value_take(ol_tensor *tensor, OrtValue **value);

/* Exchanges the content for `tensor`, which is retained. */
void ol_ort_value_replace(OrtValue *value, ol_tensor *tensor);

/* A tensor of zeros or of empty strings, in memory from `allocator`. */
ol_status ol_ort_value_allocate(OrtAllocator *allocator, const ol_type *type, OrtValue **value);

/* ol_ort_value_write for a tensor of strings. */
ol_status ol_ort_write_strings(OrtValue *value, const ol_string *strings);

/* What ONNX Runtime reports when it takes a value for a tensor without asking. */
static inline OrtErrorCode ol_ort_misuse_code(const OrtValue *value) {
  bool holds_tensors =
      value->tensor->type.dtype == ORLOP_SEQUENCE && value->nesting.key == ORLOP_UNDEFINED;
  return holds_tensors ? ORT_RUNTIME_EXCEPTION : ORT_FAIL;
}

/* Fails with `code` unless the value is a tensor that is present. */
ol_status ol_ort_require_tensor(const OrtValue *value, OrtErrorCode code);

/* Such as "a sequence" or "float32[2,3]", for messages. */
ol_type_name ol_ort_describe(const ol_tensor *tensor);

/* NULL if `model` is, or has no such value. */
const orlop_value_info *ol_ort_declared(const orlop_model *model, const char *name);

/* Gives an empty sequence or an absent optional the types of `declared`, which may be NULL. */
ol_status ol_ort_adopt_types(OrtValue *value, const orlop_value_info *declared);

ol_status ol_ort_type_info_of(const OrtValue *value, OrtTypeInfo **info);

#endif
