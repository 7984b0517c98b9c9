/* The transforms of Winograd's convolution, for 3x3 kernels with stride 1 on channels-last images.
 *
 * The output is cut into square tiles of side 3 or 4, each of which reads a patch 2 wider. Patches
 * and filters are transformed into one number for each point of such a patch. There they are only
 * multiplied and summed over the channels, which is a matrix product for each point: 36 for a tile
 * that would take 144. */
#ifndef OL_KERNELS_WINOGRAD_H
#define OL_KERNELS_WINOGRAD_H

#include "kernels/epilogue.h"

#define OL_WINOGRAD_TAPS ((size_t)9)

/* Tiles are numbered by image, row and column. */
typedef struct {
  size_t side;
  size_t down, across; /* tiles in an image */
  int64_t input_height, input_width, output_height, output_width;
  int64_t pad_top, pad_left;
  size_t channels, filters;
} ol_tiling;

static inline size_t ol_tiling_points(const ol_tiling *tiling) {
  return (tiling->side + 2) * (tiling->side + 2);
}

/* For each point a matrix, whose rows are tiles or channels, and whose columns lie in the product's
 * panels. Each row has room for whole vectors. Strides count elements. */
typedef struct {
  float *data;
  size_t point_stride, row_stride, panel_stride;
} ol_points;

/* Some tiles, and some of their channels or filters. They become the points' rows and columns. */
typedef struct {
  size_t tile, tiles, column, columns;
} ol_tile_range;

typedef struct ol_winograd_kernels {
  void (*input)(const ol_tiling *tiling, const float *x, ol_tile_range range, ol_points to);

  /* From one panel of each tap, with a row for each channel, to one panel of each point. */
  void (*filters)(const ol_tiling *tiling, const float *taps, size_t tap_stride, size_t channels,
                  ol_points to);

  void (*output)(const ol_tiling *tiling, ol_points from, ol_tile_range range,
                 const ol_epilogue *epilogue, float *y);

  /* The transposes of those two. The points of the second have a row for each filter, and it writes
   * [filter][tap][channel], for all of the tiling's channels. */
  void (*output_gradient)(const ol_tiling *tiling, const float *dy, ol_tile_range range,
                          ol_points to);
  void (*filter_gradient)(const ol_tiling *tiling, ol_points from, size_t filters, size_t channels,
                          float *d_weights);
} ol_winograd_kernels;

#endif
