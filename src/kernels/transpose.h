/* Transposing matrices of 4-byte elements. */
#ifndef OL_KERNELS_TRANSPOSE_H
#define OL_KERNELS_TRANSPOSE_H

#include "base/common.h"

/* to[c][r] = from[r][c]. Strides count elements, and the two do not overlap. Only bits are moved.
 */
typedef void ol_transpose_fn(size_t rows, size_t columns, const float *from, size_t from_stride,
                             float *to, size_t to_stride);

typedef struct ol_transpose_kernels {
  ol_transpose_fn *matrix;
} ol_transpose_kernels;

#endif
