/* The execution providers: the CPU's, and one for each kind of device. */
#ifndef OL_COMPAT_PROVIDERS_H
#define OL_COMPAT_PROVIDERS_H

#include "compat/sessions/options.h"

/* Fails, naming those that there are, unless a provider has this long or short name. */
ol_status ol_ort_check_provider(const char *name);

/* Fails, saying what is missing, if the provider's device cannot be opened. Sessions use the first
 * provider that was appended. */
ol_status ol_ort_append_provider(OrtSessionOptions *options, const char *name,
                                 const char *const *keys, const char *const *values, size_t count);

#endif
