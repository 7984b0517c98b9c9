/* Convolution and its weights' gradient by Winograd's method, in parallel, on the kernels of the
 * matrix product. Filters are transformed as they are needed, so weights take no more memory, and
 * may change from run to run. The order of each sum depends on the shapes alone. */
#ifndef OL_KERNELS_WINOGRAD_CONV_H
#define OL_KERNELS_WINOGRAD_CONV_H

#include "kernels/gemm.h"
#include "kernels/window.h"
#include "kernels/winograd.h"

typedef struct {
  const ol_kernels *kernels;
  ol_tiling tiling;
  size_t tiles;
  size_t block_tiles, block_channels, block_filters;
  size_t shared_size, thread_size; /* elements of scratch */
  size_t scratch_size;             /* in bytes */

  /* Of a convolution. The smaller operand is transformed before the tasks start. */
  bool shares_filters;

  /* Of a gradient: parts of the tiles that are summed apart, to give threads enough to do. */
  size_t splits, split_tiles;
} ol_winograd;

/* Both return false where the method does not apply, or would not be faster. */
bool ol_winograd_plan(ol_winograd *w, const ol_window *window, size_t filters,
                      const ol_kernels *kernels, size_t threads);
bool ol_winograd_plan_gradient(ol_winograd *w, const ol_window *window, size_t filters,
                               const ol_kernels *kernels, size_t threads);

/* The weights are a matrix with a row for each tap and channel, and a column for each filter. */
void ol_winograd_run(const ol_winograd *w, const float *x, const ol_gemm_operand *layout,
                     const float *weights, const ol_epilogue *epilogue, float *y, void *scratch,
                     ol_pool *pool);

/* `d_weights` is [filter][tap][channel]. */
void ol_winograd_run_gradient(const ol_winograd *w, const float *x, const float *dy,
                              float *d_weights, void *scratch, ol_pool *pool);

#endif
