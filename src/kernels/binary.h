/* Element-wise loops over floats that take a second operand or parameters. */
#ifndef OL_KERNELS_BINARY_H
#define OL_KERNELS_BINARY_H

#include "kernels/loop.h"

#define OL_LARGEST_SMALL_POWER 4

typedef struct ol_binary_kernels {
  ol_loop_fn *add, *sub, *mul, *div;
  ol_loop_fn *min, *max; /* NaN if either operand is */
  ol_loop_fn *prelu;

  /* Reads only the first exponent: 0.5, -0.5 or an integer up to OL_LARGEST_SMALL_POWER in size. */
  ol_loop_fn *small_power;

  /* These write bools. */
  ol_loop_fn *equal, *less, *less_or_equal;

  /* Of (x) and of (dy, y). The parameters are an ol_bounds. */
  ol_loop_fn *clamp, *clamp_grad;

  /* Of (dy, x), within 1e-6 * |dy|. */
  ol_loop_fn *gelu_grad, *gelu_tanh_grad;
} ol_binary_kernels;

#endif
