/* A matrix of float32, float16 or bfloat16 that may be unaligned, as an operand of the product. */
#ifndef OL_KERNELS_STORED_MATRIX_H
#define OL_KERNELS_STORED_MATRIX_H

#include "kernels/gemm.h"

typedef struct {
  orlop_dtype dtype;
  const ol_kernels *kernels;
  size_t row_stride, column_stride; /* in elements; one of them is 1 */
  const char *data;
} ol_stored_matrix;

/* An ol_gather_fn whose view is an ol_stored_matrix. It ignores `data`. */
void ol_gather_stored(const void *view, const float *data, ol_region region, float *to,
                      size_t to_stride);

#endif
