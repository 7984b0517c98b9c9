/* The vector kernels under exact 8-bit products and convolutions. Sums wrap around at 32 bits, and
 * nothing saturates on the way. Strides count elements. */
#ifndef OL_KERNELS_INTEGER_H
#define OL_KERNELS_INTEGER_H

#include "kernels/epilogue.h"
#include "kernels/window.h"

/* Kernels see unsigned bytes only. XOR with this adds 128 to a signed one, and since the same
 * happens to its zero point, their difference stays. */
#define OL_SIGN_FLIP 0x80

#define OL_INTEGER_TILE_ROWS ((size_t)6)

/* Turns a block of sums into results, in this order: subtract the weights' zero points, add the
 * offsets, multiply by the scales, apply the epilogue, quantize. */
typedef struct {
  size_t rows, columns;
  const int32_t *sums;
  size_t sums_stride;

  const int32_t *row_sums; /* of the left operand; NULL if the zero points have been subtracted */
  const uint8_t *w_zeros;
  size_t w_zero_step; /* 0 or 1 */
  uint8_t w_flip;

  const int32_t *offsets; /* one for each column, or NULL */
  const float *scales;    /* NULL for int32 results */
  size_t scale_stride, scale_step;
  ol_epilogue epilogue;

  bool quantizes; /* never after an activation */
  float y_scale;
  uint8_t y_zero, y_flip;

  void *y;
  size_t y_stride;
} ol_integer_results;

typedef struct {
  const uint8_t *x, *w; /* w is [taps, channels] */
  const uint8_t *w_zeros;
  size_t w_zero_step;
  uint8_t x_zero, x_flip, w_flip;
  int32_t *sums;
  size_t first_output; /* the element that `sums` starts at */
} ol_integer_depthwise;

/* A block of the left operand, as `prepare` wrote it. The rows touch. */
typedef struct {
  size_t rows, depth; /* the latter is a multiple of depth_step */
  const void *elements;
  const int32_t *shifts; /* for each row: what its elements lack of x - zero */
} ol_integer_rows;

typedef struct ol_integer_kernels {
  size_t panel_width;
  size_t depth_step; /* how many elements of a row fill 32 bits: 2 or 4 */

  /* Writes from - zero - shift, padded to a multiple of depth_step, and returns the shift. */
  int32_t (*prepare)(size_t count, const uint8_t *from, uint8_t zero, uint8_t flip, void *to);

  void (*sum_rows)(const ol_integer_rows *a, int32_t *sums);

  /* sums = a * b. Each panel of `b` is [depth / depth_step, panel_width, depth_step], and holds
   * unsigned weights less 128. */
  void (*multiply)(const ol_integer_rows *a, size_t panels, const int8_t *b, int32_t *sums);

  ol_span_fn *depthwise; /* takes an ol_integer_depthwise */

  void (*finish)(const ol_integer_results *results);
} ol_integer_kernels;

#endif
