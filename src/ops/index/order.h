/* Sorting numbers of any type, through unsigned keys that are in the same order. */
#ifndef OL_OPS_INDEX_ORDER_H
#define OL_OPS_INDEX_ORDER_H

#include "tensor/dtype.h"

/* The key of element `index` of an array of one of OL_NUMBER_TYPES or bool. The two zeros have one
 * key, and all NaNs have the largest. */
uint64_t ol_order_key(orlop_dtype dtype, const void *data, size_t index);

typedef struct {
  uint64_t key;
  size_t index;
} ol_ranked;

/* By rising key, and stable. `spare` has room for as many entries. */
void ol_sort_ranked(ol_ranked *entries, size_t count, ol_ranked *spare);

#endif
