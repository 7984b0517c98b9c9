/* The arithmetic of the scatters and of CumSum: two arrays combined element by element. */
#ifndef OL_OPS_INDEX_COMBINE_H
#define OL_OPS_INDEX_COMBINE_H

#include "tensor/dtype.h"

typedef enum { OL_COMBINE_ADD, OL_COMBINE_MUL, OL_COMBINE_MAX, OL_COMBINE_MIN } ol_combination;

/* `y` may be `a`. Integers wrap round, and max and min pass NaN on. */
typedef void ol_combine_fn(ol_combination how, size_t count, const void *a, const void *b, void *y);

/* NULL unless `dtype` is one of OL_NUMBER_TYPES or bool. */
ol_combine_fn *ol_combiner(orlop_dtype dtype);

#endif
