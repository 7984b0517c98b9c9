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

/* Takes a cache line's worth of rows at a time, so that each line written is finished at once. */
static void transpose_matrix(size_t rows, size_t columns, const float *from, size_t from_stride,
                             float *to, size_t to_stride) {
  const size_t band = OL_ALIGNMENT / sizeof(float);
  for (size_t first = 0; first < rows; first += band) {
    size_t last = OL_MIN(first + band, rows);
    for (size_t c = 0; c < columns; c += LANES) {
      for (size_t r = first; r < last; r += LANES) {
        const float *source = from + r * from_stride + c;
        float *target = to + c * to_stride + r;
        if (last - r >= LANES && columns - c >= LANES) {
          transpose_tile(LANES, LANES, source, from_stride, target, to_stride);
        } else {
          transpose_tile(last - r, columns - c, source, from_stride, target, to_stride);
        }
      }
    }
  }
}

const ol_transpose_kernels ISA_NAME(ol_transpose) = {transpose_matrix};
