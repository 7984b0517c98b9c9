/* Softmax over contiguous rows of floats. Outputs may be written over inputs. */
#ifndef OL_KERNELS_SOFTMAX_H
#define OL_KERNELS_SOFTMAX_H

#include "base/common.h"

/* y = exp(x - largest) / sum */
typedef struct {
  float largest, sum;
} ol_softmax_norm;

typedef struct ol_softmax_kernels {
  /* Needs length >= 1. */
  ol_softmax_norm (*row)(size_t length, const float *x, float *y);

  /* The logarithm of `row`. */
  void (*log_row)(size_t length, const float *x, float *y);

  /* dx = y * (dy - sum(dy * y)) */
  void (*row_grad)(size_t length, const float *dy, const float *y, float *dx);
} ol_softmax_kernels;

#endif
