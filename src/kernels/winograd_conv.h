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

/* For the two files that implement this. */

/* Transforming a filter, or one channel of a tile, costs as much as so many of its products. */
typedef struct {
  double filter, tile;
} ol_transform_costs;

/* Sets the kernels, the tiling and the number of tiles, or returns false. */
bool ol_choose_tiling(ol_winograd *w, const ol_window *window, size_t filters,
                      const ol_kernels *kernels, ol_transform_costs costs);

/* The two layouts of points. An odd number of cache lines keeps them out of each other's sets. */
ol_points ol_points_in_rows(const ol_winograd *w, float *data, size_t rows, size_t columns);
ol_points ol_points_in_panels(const ol_winograd *w, float *data, size_t rows, size_t columns);

static inline size_t ol_points_size(const ol_winograd *w, ol_points points) {
  return ol_tiling_points(&w->tiling) * points.point_stride;
}

#endif
