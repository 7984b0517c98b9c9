#include "kernels/winograd/tiling.h"

/* With fewer, the transforms cost more than the products save. */
#define FEWEST_CHANNELS ((size_t)16)

/* It rounds worse than the plain sum, so it has to be clearly faster. */
#define LARGEST_SHARE_OF_TIME 0.8

static bool suits(const ol_window *window) {
  const ol_window_axis *depth = &window->axes[0];
  if (depth->kernel != 1 || depth->input != 1 || depth->output != 1 || depth->pad) return false;
  for (int i = 1; i < OL_WINDOW_AXES; i++) {
    const ol_window_axis *axis = &window->axes[i];
    if (axis->kernel != 3 || axis->stride != 1 || axis->dilation != 1) return false;
  }
  return true;
}

static ol_tiling tiling_of(const ol_window *window, size_t filters, size_t side) {
  const ol_window_axis *y = &window->axes[1], *x = &window->axes[2];
  return (ol_tiling){side,
                     ol_ceil_div((size_t)y->output, side),
                     ol_ceil_div((size_t)x->output, side),
                     y->input,
                     x->input,
                     y->output,
                     x->output,
                     y->pad,
                     x->pad,
                     window->channels,
                     filters};
}

bool ol_choose_tiling(ol_winograd *w, const ol_window *window, size_t filters,
                      const ol_kernels *kernels, ol_transform_costs costs) {
  if (!suits(window) || OL_MIN(window->channels, filters) < FEWEST_CHANNELS) return false;
  double pairs = (double)window->channels * (double)filters;
  double best = LARGEST_SHARE_OF_TIME * OL_WINOGRAD_TAPS * (double)ol_window_pixels(window) * pairs;
  *w = (ol_winograd){kernels};
  for (size_t side = 3; side <= 4; side++) {
    ol_tiling tiling = tiling_of(window, filters, side);
    size_t tiles = window->images * tiling.down * tiling.across;
    double per_tile = pairs + costs.tile * (double)(window->channels + filters);
    double cost =
        (double)ol_tiling_points(&tiling) * ((double)tiles * per_tile + costs.filter * pairs);
    if (cost >= best) continue;
    best = cost;
    w->tiling = tiling;
    w->tiles = tiles;
  }
  return w->tiles > 0;
}

static size_t in_odd_lines(size_t elements) {
  return ol_round_up(elements, OL_LINE_FLOATS) | OL_LINE_FLOATS;
}

ol_points ol_points_in_rows(const ol_winograd *w, float *data, size_t rows, size_t columns) {
  size_t row_stride = ol_round_up(columns, OL_LINE_FLOATS);
  if (row_stride % 256 == 0) row_stride += OL_LINE_FLOATS;
  return (ol_points){data, in_odd_lines(rows * row_stride), row_stride,
                     w->kernels->matrix->panel_width};
}

ol_points ol_points_in_panels(const ol_winograd *w, float *data, size_t rows, size_t columns) {
  size_t width = w->kernels->matrix->panel_width;
  return (ol_points){data, in_odd_lines(rows * ol_round_up(columns, width)), width, rows * width};
}
