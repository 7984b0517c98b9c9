/* Arithmetic on rows that are too short for a call to a vector kernel to pay. */
#ifndef OL_KERNELS_ROWS_H
#define OL_KERNELS_ROWS_H

#include "base/common.h"

/* Separate sums let the compiler use vectors without changing the order of the additions. */
static inline float ol_row_dot(size_t n, const float *x, const float *y) {
  float sums[OL_LINE_FLOATS] = {0};
  size_t i = 0;
  for (; i + OL_LINE_FLOATS <= n; i += OL_LINE_FLOATS) {
    for (size_t lane = 0; lane < OL_LINE_FLOATS; lane++) sums[lane] += x[i + lane] * y[i + lane];
  }
  float sum = 0;
  for (; i < n; i++) sum += x[i] * y[i];
  for (size_t lane = 0; lane < OL_LINE_FLOATS; lane++) sum += sums[lane];
  return sum;
}

/* y += factor * x */
static inline void ol_row_add(size_t n, float factor, const float *restrict x, float *restrict y) {
  for (size_t i = 0; i < n; i++) y[i] += factor * x[i];
}

static inline void ol_row_scale(size_t n, float factor, float *y) {
  for (size_t i = 0; i < n; i++) y[i] *= factor;
}

static inline void ol_row_clear(size_t n, float *y) {
  for (size_t i = 0; i < n; i++) y[i] = 0;
}

/* `x` is NULL for zeros. */
static inline void ol_row_set(size_t n, const float *restrict x, float *restrict y) {
  if (!x) ol_row_clear(n, y);
  for (size_t i = 0; x && i < n; i++) y[i] = x[i];
}

#endif
