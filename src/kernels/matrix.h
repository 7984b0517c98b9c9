/* The vector kernels under the matrix product. Strides count elements. */
#ifndef OL_KERNELS_MATRIX_H
#define OL_KERNELS_MATRIX_H

#include "kernels/epilogue.h"

/* c = epilogue(scale * a * b), for a block that fits the L2 cache.
 *
 * `a` is row-major. `b` is packed: a series of panels `panel_width` columns wide, each row-major,
 * the last padded with zeros. Only rows x columns elements of `c` are touched. Each is a sum in the
 * order of depth, so it does not depend on where the block was cut from its matrix. */
typedef struct {
  size_t rows, columns, depth;
  const float *a, *b;
  float *c;
  size_t a_stride, panel_stride, c_stride;
  const float *next_b; /* a panel that will be read after this block's, to prefetch */
  float scale;
  ol_epilogue epilogue;
} ol_matrix_block;

typedef struct ol_matrix_kernels {
  size_t tile_rows, panel_width;

  void (*multiply)(const ol_matrix_block *block);

  void (*copy)(size_t rows, size_t columns, const float *from, size_t from_stride, float *to,
               size_t to_stride);

  /* From a row-major matrix into panels. */
  void (*pack)(size_t rows, size_t columns, const float *from, size_t from_stride, float *panels,
               size_t panel_stride);

  /* row = epilogue(the sum of `terms` rows, `term_stride` apart, in their order) */
  void (*sum_rows)(size_t columns, size_t terms, const float *from, size_t term_stride,
                   const ol_epilogue *epilogue, float *row);
} ol_matrix_kernels;

#endif
