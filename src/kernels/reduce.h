/* Reductions of the columns of a matrix. */
#ifndef OL_KERNELS_REDUCE_H
#define OL_KERNELS_REDUCE_H

#include "base/common.h"

typedef enum {
  OL_REDUCE_SUM,
  OL_REDUCE_MEAN,
  OL_REDUCE_MAX,
  OL_REDUCE_MIN,
  OL_REDUCE_PRODUCT
} ol_reduce_kind;

/* y[j] combines x[i * stride + j] over i < rows, for j < width. Needs rows >= 1 and
 * 1 <= width <= stride, so a stride of 1 reduces one contiguous run. `y` does not overlap `x`. */
typedef void ol_reduce_fn(size_t rows, size_t width, size_t stride, const void *x, void *y);

/* For floats. A NaN among the elements gives NaN. */
typedef struct ol_reduce_kernels {
  ol_reduce_fn *sum, *max, *min;
} ol_reduce_kernels;

#endif
