/* Whether Winograd's method pays, with which tiles, and how their points are laid out. */
#ifndef OL_KERNELS_WINOGRAD_TILING_H
#define OL_KERNELS_WINOGRAD_TILING_H

#include "kernels/winograd/conv.h"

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
