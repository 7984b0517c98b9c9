/* Pooling, one span at a time. The gradients add to `dx`, since windows may overlap. */
#ifndef OL_KERNELS_POOLING_H
#define OL_KERNELS_POOLING_H

#include "kernels/window.h"

typedef enum {
  OL_POOL_MAX,
  OL_POOL_AVERAGE,
  OL_POOL_AVERAGE_WITH_PADDING,
  OL_POOL_SUM
} ol_pool_kind;

typedef struct ol_pooling_kernels {
  /* A NaN in the window gives NaN. */
  void (*max)(const ol_span *span, const float *x, float *y);

  /* Of equal largest inputs, the first gets the gradient. */
  void (*add_max_grad)(const ol_span *span, const float *x, const float *y, const float *dy,
                       float *dx);

  void (*scaled_sum)(const ol_span *span, float scale, const float *x, float *y);
  void (*add_scaled_sum_grad)(const ol_span *span, float scale, const float *dy, float *dx);
} ol_pooling_kernels;

#endif
