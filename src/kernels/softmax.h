/* Softmax over contiguous rows of floats. Outputs may be written over inputs. */
#ifndef OL_KERNELS_SOFTMAX_H
#define OL_KERNELS_SOFTMAX_H

#include "base/common.h"

/* y = exp(x - largest) / sum */
typedef struct {
  float largest, sum;
} ol_softmax_norm;

typedef struct ol_softmax_kernels {
  /* Of x + bias, which may be NULL. Needs length >= 1. */
  ol_softmax_norm (*row)(size_t length, const float *x, const float *bias, float *y);

  /* The logarithm of `row`. */
  void (*log_row)(size_t length, const float *x, float *y);

  /* dx = y * (dy - sum(dy * y)) */
  void (*row_grad)(size_t length, const float *dy, const float *y, float *dx);

  /* The rest is for cross-entropy. This is `row`, with y times `scale`. */
  ol_softmax_norm (*scaled_row)(size_t length, const float *x, float scale, float *y);

  /* targets = weights * (labels * (1 - smoothing) + smoothing / length), where `weights` may be
   * NULL. Returns their sum, or NaN unless every label lies in [0, 1]. */
  double (*weigh_targets)(size_t length, const float *labels, float smoothing, const float *weights,
                          float *targets);

  /* dx -= scale * targets. Returns sum(targets * (largest - x)), to which a target of 0 adds
   * nothing even if its x is infinite. */
  double (*subtract_targets)(size_t length, const float *x, float largest, const float *targets,
                             float scale, float *dx);
} ol_softmax_kernels;

#endif
