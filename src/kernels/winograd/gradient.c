/* The weights' gradient. For each point, the products of the output's gradient and of the input are
 * summed over the tiles, and only then transformed back into taps. */
#include "kernels/winograd/tiling.h"

#define BLOCK_TILES ((size_t)48)
#define BLOCK_SIDE ((size_t)64) /* in filters and in channels */

#define ENOUGH_TASKS ((size_t)8)
#define FEWEST_SPLIT_TILES ((size_t)96)

typedef struct {
  ol_points input, gradient, sums;
} buffers;

/* With no data, for their sizes. */
static buffers lay_out(const ol_winograd *w) {
  return (buffers){ol_points_in_panels(w, NULL, w->block_tiles, w->block_channels),
                   ol_points_in_rows(w, NULL, w->block_tiles, w->block_filters),
                   ol_points_in_rows(w, NULL, w->block_filters, w->block_channels)};
}

static size_t weight_count(const ol_tiling *t) {
  return t->filters * OL_WINOGRAD_TAPS * t->channels;
}

static size_t block_count(const ol_winograd *w) {
  return ol_ceil_div(w->tiling.filters, w->block_filters) *
         ol_ceil_div(w->tiling.channels, w->block_channels);
}

bool ol_winograd_plan_gradient(ol_winograd *w, const ol_window *window, size_t filters,
                               const ol_kernels *kernels, size_t threads) {
  /* Each operand is transformed again for each block of the other. */
  double repeats = (double)ol_ceil_div(OL_MIN(window->channels, filters), BLOCK_SIDE);
  ol_transform_costs costs = {.filter = 6, .tile = 10 * repeats};
  if (!ol_choose_tiling(w, window, filters, kernels, costs)) return false;
  w->block_filters = OL_MIN(filters, BLOCK_SIDE);
  w->block_channels = OL_MIN(window->channels, BLOCK_SIDE);
  size_t splits = OL_MIN(ENOUGH_TASKS / block_count(w), w->tiles / FEWEST_SPLIT_TILES) / 2 * 2;
  w->split_tiles = ol_ceil_div(w->tiles, OL_MAX(splits, 1));
  w->splits = ol_ceil_div(w->tiles, w->split_tiles);
  size_t blocks = OL_MAX(w->split_tiles / BLOCK_TILES, 1);
  w->block_tiles = ol_round_up(ol_ceil_div(w->split_tiles, blocks), OL_LINE_FLOATS);

  buffers b = lay_out(w);
  if (w->splits > 1)
    w->shared_size = ol_round_up(w->splits * weight_count(&w->tiling), OL_LINE_FLOATS);
  w->thread_size =
      ol_points_size(w, b.input) + ol_points_size(w, b.gradient) + ol_points_size(w, b.sums);
  w->scratch_size = (w->shared_size + threads * w->thread_size) * sizeof(float);
  return true;
}

typedef struct {
  const ol_winograd *plan;
  const float *x, *dy;
  float *d_weights, *scratch;
} job;

static buffers buffers_of(const job *j, size_t thread) {
  const ol_winograd *w = j->plan;
  buffers b = lay_out(w);
  b.input.data = j->scratch + w->shared_size + thread * w->thread_size;
  b.gradient.data = b.input.data + ol_points_size(w, b.input);
  b.sums.data = b.gradient.data + ol_points_size(w, b.gradient);
  return b;
}

/* `region` has a row for each filter, and a column for each channel. */
static void add_tiles(const job *j, const buffers *b, ol_region region, size_t tile, size_t tiles,
                      bool is_first) {
  const ol_kernels *kernels = j->plan->kernels;
  const ol_tiling *t = &j->plan->tiling;
  kernels->winograd->input(t, j->x, (ol_tile_range){tile, tiles, region.column, region.columns},
                           b->input);
  kernels->winograd->output_gradient(
      t, j->dy, (ol_tile_range){tile, tiles, region.row, region.rows}, b->gradient);
  ol_matrix_block block = {region.rows,
                           region.columns,
                           tiles,
                           .a_stride = b->gradient.row_stride,
                           .b_stride = b->input.row_stride,
                           .panel_stride = b->input.panel_stride,
                           .c_stride = b->sums.row_stride,
                           .a_is_transposed = true,
                           .scale = 1};
  for (size_t point = 0; point < ol_tiling_points(t); point++) {
    block.a = b->gradient.data + point * b->gradient.point_stride;
    block.b = b->input.data + point * b->input.point_stride;
    block.c = b->sums.data + point * b->sums.point_stride;
    block.epilogue.addend = is_first ? NULL : block.c;
    kernels->matrix->multiply(&block);
  }
}

static void sum_block(const void *context, size_t task, size_t thread) {
  const job *j = context;
  const ol_winograd *w = j->plan;
  const ol_tiling *t = &w->tiling;
  size_t split = task / block_count(w);
  size_t block = task % block_count(w);
  size_t across = ol_ceil_div(t->channels, w->block_channels);
  ol_region region = {.row = block / across * w->block_filters,
                      .column = block % across * w->block_channels};
  region.rows = OL_MIN(w->block_filters, t->filters - region.row);
  region.columns = OL_MIN(w->block_channels, t->channels - region.column);

  buffers b = buffers_of(j, thread);
  size_t first = split * w->split_tiles;
  size_t end = OL_MIN(first + w->split_tiles, w->tiles);
  for (size_t tile = first; tile < end; tile += w->block_tiles)
    add_tiles(j, &b, region, tile, OL_MIN(w->block_tiles, end - tile), tile == first);

  float *to = w->splits > 1 ? j->scratch + split * weight_count(t) : j->d_weights;
  to += region.row * OL_WINOGRAD_TAPS * t->channels + region.column;
  w->kernels->winograd->filter_gradient(t, b.sums, region.rows, region.columns, to);
}

static void sum_splits(const void *context, size_t begin, size_t end, size_t thread) {
  const job *j = context;
  const ol_winograd *w = j->plan;
  w->kernels->matrix->sum_rows(end - begin, w->splits, j->scratch + begin, weight_count(&w->tiling),
                               &(ol_epilogue){0}, j->d_weights + begin);
}

void ol_winograd_run_gradient(const ol_winograd *w, const float *x, const float *dy,
                              float *d_weights, void *scratch, ol_pool *pool) {
  job j = {w, x, dy, d_weights, scratch};
  ol_parallel_tasks(pool, w->splits * block_count(w), sum_block, &j);
  if (w->splits > 1)
    ol_parallel_ranges(pool, weight_count(&w->tiling), OL_TASK_ELEMENTS / 4, sum_splits, &j);
}
