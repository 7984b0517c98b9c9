/* Depthwise convolution, a stretch of one line at a time. Weights are [tap][channel]. */
#ifndef OL_KERNELS_DEPTHWISE_H
#define OL_KERNELS_DEPTHWISE_H

#include "kernels/epilogue.h"
#include "kernels/window.h"

/* The widths and strides for which neighbouring outputs share each load of an input. */
#define OL_SLIDING_WINDOWS(X) X(1, 1) X(2, 1) X(3, 1) X(5, 1) X(7, 1) X(3, 2) X(5, 2)

/* The taps come in groups: rows of the kernel if they slide, and otherwise single taps. Tap t of a
 * group reads its input number p * stride + t for pixel p. Padding points at zeros, so edges need
 * no code of their own. */
typedef struct {
  size_t sliding; /* an index into OL_SLIDING_WINDOWS */
  size_t pixels, channels;
  size_t output, output_step; /* in elements */
  size_t groups, group_inputs;
  const float **inputs;
  ptrdiff_t *first_weights; /* for each group, in elements */
  ptrdiff_t weight_step;
} ol_stretch;

typedef struct ol_depthwise_kernels {
  void (*convolve)(const ol_stretch *stretch, const float *weights, const ol_epilogue *epilogue,
                   float *y);

  /* Adds the stretch's share to `d_weights`. */
  void (*add_weight_grad)(const ol_stretch *stretch, const float *dy, float *d_weights);
} ol_depthwise_kernels;

typedef void ol_stretch_fn(const void *context, const ol_stretch *stretch);

/* In bytes, a multiple of OL_ALIGNMENT. */
size_t ol_stretch_scratch(const ol_window *window);

/* Visits the stretches of lines [begin, end), in order. */
void ol_walk_stretches(const ol_window *window, const float *x, size_t begin, size_t end,
                       void *scratch, ol_stretch_fn *visit, const void *context);

#endif
