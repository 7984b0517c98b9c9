/* The exact 8-bit product that carries quantized MatMul and convolution, in parallel, for a batch
 * of matrices: y = finish((x - x_zero) * (w - w_zero)). Strides count elements. */
#ifndef OL_KERNELS_INTEGER_GEMM_H
#define OL_KERNELS_INTEGER_GEMM_H

#include "base/pool.h"
#include "kernels/integer.h"
#include "kernels/kernels.h"

#define OL_INTEGER_BATCH_AXES 10

enum {
  OL_AT_X,
  OL_AT_W, /* packed, so only its batch strides count */
  OL_AT_X_ZERO,
  OL_AT_W_ZERO,
  OL_AT_SCALE,
  OL_AT_BIAS, /* the offsets, and the epilogue's bias */
  OL_AT_Y,
  OL_INTEGER_OPERANDS
};

typedef struct {
  size_t batch[OL_INTEGER_BATCH_AXES];
  size_t row, column; /* the latter is 0 or 1 */
} ol_operand_strides;

typedef struct {
  size_t m, n, k;
  int batch_rank;
  size_t batch[OL_INTEGER_BATCH_AXES];
  ol_operand_strides strides[OL_INTEGER_OPERANDS];
  uint8_t x_flip, w_flip, y_flip; /* OL_SIGN_FLIP for int8, and 0 for uint8 */

  /* The rows of x may be the patches of a window, over one group of its channels. If it is
   * depthwise, w is [taps, channels] and not packed. */
  bool has_window, depthwise;
  ol_window window;

  /* Set by ol_integer_gemm_plan. */
  const ol_integer_kernels *kernels;
  size_t task_rows, task_columns, row_tasks, column_tasks, tasks;
  size_t sums_size, rows_size, thread_size, scratch_size; /* in bytes */
} ol_integer_gemm;

/* All but x, w and y may be NULL. y is bytes if there is a y_zero, otherwise floats if there are
 * scales, and otherwise int32. */
typedef struct {
  const uint8_t *x;
  const void *w;
  const uint8_t *x_zeros, *w_zeros;
  const int32_t *offsets;
  const float *scales, *y_scale;
  const uint8_t *y_zero;
  ol_epilogue epilogue;
  void *y;
} ol_integer_arrays;

/* Returns false if the scratch would be too large to count. */
bool ol_integer_gemm_plan(ol_integer_gemm *gemm, const ol_kernels *kernels, size_t threads);

void ol_integer_gemm_run(const ol_integer_gemm *gemm, const ol_integer_arrays *arrays,
                         void *scratch, ol_pool *pool);

/* Packs `columns` of a matrix with `k` rows, at most `width` of them, into one panel. `step` is
 * the kernels' depth_step. */
void ol_integer_pack_panel(size_t k, size_t columns, size_t width, size_t step, const uint8_t *from,
                           size_t row_stride, size_t column_stride, uint8_t flip, int8_t *panel);

#endif
