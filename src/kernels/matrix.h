/* The vector kernels under the matrix product. Strides count elements. */
#ifndef OL_KERNELS_MATRIX_H
#define OL_KERNELS_MATRIX_H

#include "kernels/epilogue.h"
#include "kernels/lookahead.h"

/* c = epilogue(scale * a * b), for a block that fits the L2 cache.
 * The epilogue's activation is left to the caller.
 *
 * `a` is row-major, or column-major if it is transposed. `b` is a series of row-major panels,
 * `panel_width` columns wide, whose rows are read in whole vectors. Only rows x columns elements of
 * `c` are touched. Each is a sum in the order of depth, so it does not depend on where the block
 * was cut from its matrix. */
typedef struct {
  size_t rows, columns, depth;
  const float *a, *b;
  float *c;
  size_t a_stride, b_stride, panel_stride, c_stride;
  bool a_is_transposed;
  float scale;
  ol_epilogue epilogue;
  ol_lookahead soon, later; /* what the next blocks read; the kernel moves them on */
} ol_matrix_block;

/* A block of one row is multiplied by this many panels at once. */
#define OL_LONE_ROW_PANELS ((size_t)4)

typedef struct ol_matrix_kernels {
  size_t tile_rows, tile_columns, panel_width;

  void (*multiply)(ol_matrix_block *block);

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
