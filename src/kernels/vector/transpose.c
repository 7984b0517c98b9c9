#include "kernels/transpose.h"

#include "kernels/simd/simd.h"

ALWAYS_INLINE void transpose_tile(size_t rows, size_t columns, const float *from,
                                  size_t from_stride, float *to, size_t to_stride) {
  vfloat tile[LANES];
  UNROLL for (size_t r = 0; r < LANES; r++) {
    tile[r] = r < rows ? vload_upto(from + r * from_stride, columns) : vzero();
  }
  vtranspose(tile);
  UNROLL for (size_t c = 0; c < LANES; c++) {
    if (c < columns) vstore_upto(to + c * to_stride, tile[c], rows);
  }
}

/* A square of whole cache lines, so that strides which share cache sets do no harm. */
ALWAYS_INLINE void transpose_square(size_t rows, size_t columns, const float *from,
                                    size_t from_stride, float *to, size_t to_stride) {
  for (size_t r = 0; r < rows; r += LANES) {
    for (size_t c = 0; c < columns; c += LANES) {
      const float *source = from + r * from_stride + c;
      float *target = to + c * to_stride + r;
      if (rows - r >= LANES && columns - c >= LANES) {
        transpose_tile(LANES, LANES, source, from_stride, target, to_stride);
      } else {
        transpose_tile(rows - r, columns - c, source, from_stride, target, to_stride);
      }
    }
  }
}

/* For the planes of an image, where a square would be nearly empty. The compiler finds the
 * shuffles for a constant number of rows. */
ALWAYS_INLINE void interleave(size_t rows, size_t columns, const float *restrict from,
                              size_t from_stride, float *restrict to) {
  for (size_t c = 0; c < columns; c++) {
    UNROLL for (size_t r = 0; r < rows; r++) to[c * rows + r] = from[r * from_stride + c];
  }
}

static void transpose_matrix(size_t rows, size_t columns, const float *from, size_t from_stride,
                             float *to, size_t to_stride) {
  UNROLL for (size_t few = 2; few <= 4; few++) {
    if (rows != few || to_stride != few) continue;
    interleave(few, columns, from, from_stride, to);
    return;
  }
  for (size_t r = 0; r < rows; r += OL_LINE_FLOATS) {
    for (size_t c = 0; c < columns; c += OL_LINE_FLOATS) {
      /* So many short streams are more than the hardware prefetcher follows. */
      bool wraps = c + 4 * OL_LINE_FLOATS >= columns;
      size_t ahead_row = wraps ? r + OL_LINE_FLOATS : r;
      size_t ahead_column = wraps ? c + 4 * OL_LINE_FLOATS - OL_MAX(columns, 4 * OL_LINE_FLOATS)
                                  : c + 4 * OL_LINE_FLOATS;
      for (size_t i = ahead_row; i < OL_MIN(ahead_row + OL_LINE_FLOATS, rows); i++) {
        __builtin_prefetch(from + i * from_stride + ahead_column, 0, 2);
      }
      transpose_square(OL_MIN(OL_LINE_FLOATS, rows - r), OL_MIN(OL_LINE_FLOATS, columns - c),
                       from + r * from_stride + c, from_stride, to + c * to_stride + r, to_stride);
    }
  }
}

const ol_transpose_kernels ISA_NAME(ol_transpose) = {transpose_matrix};
