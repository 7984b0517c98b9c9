/* Depthwise convolution, one span at a time. Weights are [tap][channel]. */
#ifndef OL_KERNELS_DEPTHWISE_H
#define OL_KERNELS_DEPTHWISE_H

#include "kernels/epilogue.h"
#include "kernels/window.h"

typedef struct ol_depthwise_kernels {
  void (*convolve)(const ol_span *span, const float *x, const float *weights,
                   const ol_epilogue *epilogue, float *y);

  /* Adds the span's share to `d_weights`. */
  void (*add_weight_grad)(const ol_span *span, const float *x, const float *dy, float *d_weights);
} ol_depthwise_kernels;

#endif
