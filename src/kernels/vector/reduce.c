#include "kernels/reduce.h"

#include "kernels/simd/functions.h"

typedef vfloat combine_fn(vfloat a, vfloat b);

/* Combines four vectors that lie `stride` apart, pairwise. */
ALWAYS_INLINE vfloat four(const float *x, size_t stride, size_t left, combine_fn *combine) {
  return combine(combine(vload_upto(x, left), vload_upto(x + stride, left)),
                 combine(vload_upto(x + 2 * stride, left), vload_upto(x + 3 * stride, left)));
}

ALWAYS_INLINE float reduce_run(size_t n, const float *x, combine_fn *combine, float identity) {
  vfloat total = vsplat(identity);
  size_t i = 0;
  for (; i + 4 * LANES <= n; i += 4 * LANES) {
    total = combine(total, four(x + i, LANES, LANES, combine));
  }
  for (; i < n; i += LANES) {
    total = combine(total, vfirst(vload_upto(x + i, n - i), n - i, vsplat(identity)));
  }
  UNROLL for (size_t half = LANES / 2; half > 0; half /= 2) {
    total = combine(total, vswap(total, half));
  }
  return total[0];
}

/* Streams through eight rows at a time, which keeps the prefetcher ahead and `y` in the cache. */
ALWAYS_INLINE void reduce(size_t rows, size_t width, size_t stride, const float *x, float *y,
                          combine_fn *combine, float identity) {
  if (stride == 1) {
    *y = reduce_run(rows, x, combine, identity);
    return;
  }
  for (size_t j = 0; j < width; j++) y[j] = identity;
  size_t row = 0;
  for (; row + 8 <= rows; row += 8) {
    for (size_t j = 0; j < width; j += LANES) {
      size_t left = width - j;
      const float *top = x + row * stride + j;
      vfloat eight =
          combine(four(top, stride, left, combine), four(top + 4 * stride, stride, left, combine));
      vstore_upto(y + j, combine(vload_upto(y + j, left), eight), left);
    }
  }
  for (; row < rows; row++) {
    for (size_t j = 0; j < width; j += LANES) {
      size_t left = width - j;
      vfloat one = vload_upto(x + row * stride + j, left);
      vstore_upto(y + j, combine(vload_upto(y + j, left), one), left);
    }
  }
}

ALWAYS_INLINE vfloat vadd(vfloat a, vfloat b) {
  return a + b;
}

static void reduce_sum(size_t rows, size_t width, size_t stride, const void *x, void *y) {
  reduce(rows, width, stride, x, y, vadd, 0.0f);
}

static void reduce_max(size_t rows, size_t width, size_t stride, const void *x, void *y) {
  reduce(rows, width, stride, x, y, vmaximum, -INFINITY);
}

static void reduce_min(size_t rows, size_t width, size_t stride, const void *x, void *y) {
  reduce(rows, width, stride, x, y, vminimum, INFINITY);
}

const ol_reduce_kernels ISA_NAME(ol_reduce) = {reduce_sum, reduce_max, reduce_min};
