/* Functions of one float, over arrays. Infinities give the function's limit, and NaN gives NaN. */
#ifndef OL_KERNELS_UNARY_H
#define OL_KERNELS_UNARY_H

#include "base/common.h"

/* `y` may be `x`. No result depends on its place in the array. */
typedef void ol_unary_fn(size_t n, const float *x, float *y);

typedef struct ol_unary_kernels {
  /* Correctly rounded. */
  ol_unary_fn *neg, *abs, *sign, *reciprocal, *sqrt, *floor, *ceil, *round;

  /* Within 2 units in the last place. */
  ol_unary_fn *exp, *log, *erf, *tanh;

  /* Within 3 units in the last place. */
  ol_unary_fn *sin, *cos, *expm1, *log1p;

  /* Within 3 units in the last place, except that results below 2e-38 may become 0. */
  ol_unary_fn *sigmoid, *softplus;

  /* Within 1e-6 * max(1, |x|). For |x| <= 4.5, `gelu` is also within 1e-4 of its own size. */
  ol_unary_fn *gelu, *gelu_tanh, *hard_swish;
} ol_unary_kernels;

#endif
