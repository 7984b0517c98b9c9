/* OrtKeyValuePairs: copies of strings, in the order of their keys. */
#ifndef OL_COMPAT_PAIRS_H
#define OL_COMPAT_PAIRS_H

#include "compat/ort.h"

/* Zeroed, it is empty. */
typedef struct OrtKeyValuePairs {
  size_t count;
  const char **keys, **values;
} OrtKeyValuePairs;

/* Empty pairs, for a client to release with ReleaseKeyValuePairs. */
ol_status ol_ort_pairs_create(OrtKeyValuePairs **pairs);
void ol_ort_pairs_release(OrtKeyValuePairs *pairs);

/* Replaces the key's value, if it has one. A failure changes nothing. */
ol_status ol_ort_pairs_set(OrtKeyValuePairs *pairs, const char *key, const char *value);

/* The same for each key in turn, so a failure keeps the earlier ones. */
ol_status ol_ort_pairs_set_each(OrtKeyValuePairs *pairs, const char *const *keys,
                                const char *const *values, size_t count);

/* NULL if there is no such key. */
const char *ol_ort_pairs_get(const OrtKeyValuePairs *pairs, const char *key);

#endif
