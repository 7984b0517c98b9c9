/* Finding an element's place in a list of numbers or strings. */
#ifndef OL_OPS_ML_KEYS_H
#define OL_OPS_ML_KEYS_H

#include "base/map.h"
#include "ops/ml/lists.h"

#define OL_NOT_FOUND SIZE_MAX

/* Numbers match by value, and NaN matches NaN. Of equal keys, the last counts. */
typedef struct {
  ol_array keys;
  ol_map places;
} ol_key_index;

ol_key_index ol_index_keys(ol_attr_reader *reader, ol_array keys);

/* Fails unless elements of `dtype` can be looked up: strings among strings, and numbers among
 * numbers. A float is cut to an integer where the keys are integers. */
ol_status ol_check_key_type(const ol_key_index *index, orlop_dtype dtype);

/* The place among the keys of element `at` of `data`, or OL_NOT_FOUND. */
size_t ol_find_key(const ol_key_index *index, orlop_dtype dtype, const void *data, size_t at);

#endif
