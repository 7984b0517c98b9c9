/* What OrtSessionOptions hold. Other folders use options.h. */
#ifndef OL_COMPAT_OPTION_FIELDS_H
#define OL_COMPAT_OPTION_FIELDS_H

#include <stdatomic.h>

#include "base/arena.h"
#include "compat/environment/pairs.h"
#include "compat/providers/selection.h"
#include "compat/sessions/options.h"
#include "compat/values/value.h"

/* A zeroed one has the defaults. */
typedef struct {
  int threads;
  int execution_mode;
  bool uses_global_threads, skips_rewrites, skips_memory_pattern;
  ol_ort_selection selection;
} ol_ort_switches;

typedef struct {
  const char *name;
  int64_t size;
  bool is_denotation;
} ol_ort_fixed_dimension;

typedef enum {
  OL_ORT_SHARED_TENSOR,   /* used in place for the session's life; the model need not have it */
  OL_ORT_EXTERNAL_TENSOR, /* copied, as the client may free it once the session is made */
  OL_ORT_DATA_FILE        /* likewise */
} ol_ort_weight_kind;

typedef struct {
  ol_ort_weight_kind kind;
  const char *name;
  OrtValue *value; /* a handle of its own; NULL for a file */
  ol_bytes file;
} ol_ort_weight;

/* Strings and lists lie in the arena. */
struct OrtSessionOptions {
  ol_arena arena;
  ol_ort_switches switches;
  bool has_provider;
  orlop_device *device; /* of the first provider; NULL for the CPU */
  ol_ort_log_settings log;
  const char *profile_prefix, *saved_model_path; /* NULL for none */
  OrtKeyValuePairs *config;
  OL_LIST(ol_ort_fixed_dimension) dimensions;
  OL_LIST(ol_ort_operator_source *) sources;
  OL_LIST(ol_ort_weight) weights;
  atomic_bool load_is_cancelled;
};

/* Copies the name and shares the value. A name that its kind has already is an error. */
ol_status ol_ort_options_add_weight(OrtSessionOptions *options, ol_ort_weight weight);

/* Takes back all but the first `count`. */
void ol_ort_options_keep_weights(OrtSessionOptions *options, size_t count);

ol_status ol_ort_supply_weights(const OrtSessionOptions *options, orlop_load_options *loading);

/* Fails if another thread has cancelled the making of sessions. `options` may be NULL. */
ol_status ol_ort_check_load_cancelled(const OrtSessionOptions *options);

#endif
