/* Softmax over contiguous rows of floats. Outputs may be written over inputs. */
#ifndef OL_KERNELS_SOFTMAX_H
#define OL_KERNELS_SOFTMAX_H

#include "base/common.h"

typedef struct ol_softmax_kernels {
  /* Returns log(sum(exp(x))). Needs length >= 1. */
  float (*row)(size_t length, const float *x, float *y);

  /* dx = y * (dy - sum(dy * y)) */
  void (*row_grad)(size_t length, const float *dy, const float *y, float *dx);
} ol_softmax_kernels;

#endif
