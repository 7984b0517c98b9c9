/* Between floats and the integers that stand for them: x = (q - zero) * scale. */
#ifndef OL_KERNELS_AFFINE_H
#define OL_KERNELS_AFFINE_H

#include "base/common.h"

typedef struct {
  const float *scale, *zero;
  bool varies;     /* whether each element has its own, or all share the first */
  float low, high; /* the limits of q */
} ol_affine;

/* The arrays do not overlap. */
typedef void ol_affine_fn(size_t n, const void *x, const ol_affine *map, void *y);

typedef struct ol_affine_kernels {
  /* Float32 to integers of either sign. Ties go to even, and NaN becomes `low`. */
  ol_affine_fn *quantize_8, *quantize_16;

  /* To float32. */
  ol_affine_fn *dequantize_u8, *dequantize_i8, *dequantize_f32;
} ol_affine_kernels;

#endif
