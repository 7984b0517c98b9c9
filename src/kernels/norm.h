/* Normalization of row-major matrices: down the columns for BatchNorm, and along the rows for
 * LayerNorm. Variances come from distances to the mean, never from E[x^2] - E[x]^2. */
#ifndef OL_KERNELS_NORM_H
#define OL_KERNELS_NORM_H

#include "kernels/epilogue.h"

/* Part of a matrix. The vectors that go with it have an element for each of its columns. */
typedef struct {
  size_t rows, columns, stride;
} ol_norm_block;

/* y = (x - mean) * scale + shift. If `gated`, dy counts only where y lies strictly in `bounds`. */
typedef struct {
  const float *mean, *scale, *shift;
  bool gated;
  ol_bounds bounds;
} ol_column_norm;

typedef struct ol_norm_kernels {
  /* Each column's mean, and its sum of squared distances from that. */
  void (*column_moments)(ol_norm_block block, const float *x, float *means, float *squares);

  /* y = epilogue((x - mean) * scale) */
  void (*normalize_columns)(ol_norm_block block, const float *x, const float *mean,
                            const float *scale, const ol_epilogue *epilogue, float *y);

  /* Each column's sum of dy, and of dy * (x - mean). */
  void (*column_grad_sums)(ol_norm_block block, const ol_column_norm *norm, const float *x,
                           const float *dy, float *sums, float *products);

  /* dx = (dy - offset - (x - mean) * slope) * scale. `dx` may be `dy`. */
  void (*column_grad)(ol_norm_block block, const ol_column_norm *norm, const float *offset,
                      const float *slope, const float *x, const float *dy, float *dx);

  /* `gamma` and `beta` may be NULL, and `y` may be `x`. */
  void (*normalize_row)(size_t length, float epsilon, const float *x, const float *gamma,
                        const float *beta, float *y);

  /* Sets dx, which may be dy, and adds to d_gamma and d_beta. */
  void (*row_grad)(size_t length, float epsilon, const float *x, const float *gamma,
                   const float *dy, float *dx, float *d_gamma, float *d_beta);
} ol_norm_kernels;

#endif
