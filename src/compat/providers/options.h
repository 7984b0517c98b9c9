/* The options of the providers that run on a device, under the keys of ONNX Runtime's for CUDA. */
#ifndef OL_COMPAT_PROVIDERS_OPTIONS_H
#define OL_COMPAT_PROVIDERS_OPTIONS_H

#include "compat/ort.h"

/* Those that are honoured. A zeroed one has the defaults. */
typedef struct {
  size_t device_id;
  size_t memory_limit; /* 0 and SIZE_MAX both mean none */
  bool allows_tf32;
} ol_ort_provider_options;

/* Changes what the keys name. Fails for a key that ONNX Runtime lacks, and for what cannot be
 * ignored as a hint. */
ol_status ol_ort_read_provider_options(const char *const *keys, const char *const *values,
                                       size_t count, ol_ort_provider_options *options);

/* The error for an option, such as a stream, that gives Orlop something of the client's to use. */
OL_NEVER_NULL ol_status ol_ort_refuse_provider_option(const char *key);

#endif
