#include "kernels/winograd/conv.h"

#include "kernels/winograd/tiling.h"

/* The points of a block of each operand, and of their products, should share the L2 cache. */
#define SHARED_FILTERS_TILES ((size_t)24)
#define SHARED_FILTERS_CHANNELS ((size_t)256)
#define SHARED_FILTERS_FILTERS ((size_t)64)
#define SHARED_INPUT_TILES ((size_t)96)
#define SHARED_INPUT_CHANNELS ((size_t)64)
#define SHARED_INPUT_FILTERS ((size_t)32)

/* As many channels as are packed and transformed at once. */
#define PACKED_CHANNELS ((size_t)16)

/* What a task works in. Whichever operand is shared lies before all threads' own. */
typedef struct {
  ol_points input, filters, products;
  float *packed;
} buffers;

static size_t packed_size(const ol_winograd *w) {
  return OL_WINOGRAD_TAPS * PACKED_CHANNELS * w->kernels->matrix->panel_width;
}

/* With no data, for their sizes. */
static buffers lay_out(const ol_winograd *w) {
  const ol_tiling *t = &w->tiling;
  bool all = w->shares_filters;
  return (buffers){ol_points_in_rows(w, NULL, all ? w->block_tiles : w->tiles, t->channels),
                   ol_points_in_panels(w, NULL, all ? t->channels : w->block_channels,
                                       all ? t->filters : w->block_filters),
                   ol_points_in_rows(w, NULL, w->block_tiles, w->block_filters)};
}

bool ol_winograd_plan(ol_winograd *w, const ol_window *window, size_t filters,
                      const ol_kernels *kernels, size_t threads) {
  if (!ol_choose_tiling(w, window, filters, kernels, (ol_transform_costs){.filter = 9, .tile = 8}))
    return false;
  const ol_matrix_kernels *matrix = kernels->matrix;
  w->shares_filters = filters <= w->tiles;
  if (w->shares_filters) {
    w->block_tiles = ol_even_part(w->tiles, SHARED_FILTERS_TILES, matrix->tile_rows);
    w->block_channels = ol_even_part(window->channels, SHARED_FILTERS_CHANNELS, 1);
    w->block_filters = ol_even_part(filters, SHARED_FILTERS_FILTERS, matrix->panel_width);
  } else {
    w->block_tiles = ol_even_part(w->tiles, SHARED_INPUT_TILES, 1);
    w->block_channels = ol_even_part(window->channels, SHARED_INPUT_CHANNELS, 1);
    w->block_filters = ol_even_part(filters, SHARED_INPUT_FILTERS, matrix->panel_width);
  }
  buffers b = lay_out(w);
  w->shared_size = ol_points_size(w, w->shares_filters ? b.filters : b.input);
  w->thread_size = ol_points_size(w, w->shares_filters ? b.input : b.filters) +
                   ol_points_size(w, b.products) + packed_size(w);
  w->scratch_size = (w->shared_size + threads * w->thread_size) * sizeof(float);
  return true;
}

typedef struct {
  const ol_winograd *plan;
  const float *x;
  const ol_gemm_operand *layout;
  const float *weights;
  const ol_epilogue *epilogue;
  float *y, *scratch;
} job;

static buffers buffers_of(const job *j, size_t thread) {
  const ol_winograd *w = j->plan;
  buffers b = lay_out(w);
  ol_points *shared = w->shares_filters ? &b.filters : &b.input;
  ol_points *own = w->shares_filters ? &b.input : &b.filters;
  shared->data = j->scratch;
  own->data = j->scratch + w->shared_size + thread * w->thread_size;
  b.products.data = own->data + ol_points_size(w, *own);
  b.packed = b.products.data + ol_points_size(w, b.products);
  return b;
}

/* One panel of filters, for some channels. */
static void transform_filters(const job *j, ol_region region, float *packed, ol_points to) {
  const ol_kernels *kernels = j->plan->kernels;
  const ol_tiling *t = &j->plan->tiling;
  size_t width = kernels->matrix->panel_width;
  if (j->layout->packed) {
    const float *panel = j->weights + region.column * OL_WINOGRAD_TAPS * t->channels;
    kernels->winograd->filters(t, panel + region.row * width, t->channels * width, region.rows, to);
    return;
  }
  for (size_t done = 0; done < region.rows; done += PACKED_CHANNELS) {
    ol_region part = region;
    part.rows = OL_MIN(PACKED_CHANNELS, region.rows - done);
    for (size_t tap = 0; tap < OL_WINOGRAD_TAPS; tap++) {
      part.row = tap * t->channels + region.row + done;
      ol_gemm_pack(kernels, j->layout, j->weights, part, packed + tap * part.rows * width, 0);
    }
    kernels->winograd->filters(t, packed, part.rows * width, part.rows, to);
    to.data += part.rows * width;
  }
}

static size_t channel_parts(const ol_tiling *t) {
  return ol_ceil_div(t->channels, PACKED_CHANNELS);
}

static void share_filters(const void *context, size_t task, size_t thread) {
  const job *j = context;
  const ol_tiling *t = &j->plan->tiling;
  buffers b = buffers_of(j, thread);
  size_t width = b.filters.row_stride;
  size_t panel = task / channel_parts(t);
  ol_region region = {.row = task % channel_parts(t) * PACKED_CHANNELS, .column = panel * width};
  region.rows = OL_MIN(PACKED_CHANNELS, t->channels - region.row);
  region.columns = OL_MIN(width, t->filters - region.column);
  b.filters.data += panel * b.filters.panel_stride + region.row * width;
  transform_filters(j, region, b.packed, b.filters);
}

static void share_input(const void *context, size_t begin, size_t end, size_t thread) {
  const job *j = context;
  const ol_winograd *w = j->plan;
  ol_points to = buffers_of(j, thread).input;
  to.data += begin * to.row_stride;
  ol_tile_range range = {begin, end - begin, 0, w->tiling.channels};
  w->kernels->winograd->input(&w->tiling, j->x, range, to);
}

/* The weights that a task transforms after these, for each tap. */
static ol_lookahead look_at_next_weights(const job *j, size_t channel, size_t column) {
  const ol_winograd *w = j->plan;
  const size_t channels = w->tiling.channels;
  channel += w->block_channels;
  if (channel >= channels) {
    channel = 0;
    column += w->block_filters;
  }
  if (j->layout->gather || column >= w->tiling.filters) return (ol_lookahead){0};
  size_t width = j->layout->packed ? w->kernels->matrix->panel_width : 1;
  size_t depth = OL_MIN(w->block_channels, channels - channel);
  return ol_look_ahead(j->weights + column * OL_WINOGRAD_TAPS * channels + channel * width,
                       OL_WINOGRAD_TAPS * w->block_filters / width, depth * width,
                       channels * width);
}

static void transform_own_filters(const job *j, ol_region region, buffers b) {
  const size_t width = b.filters.row_stride, end = region.column + region.columns;
  for (; region.column < end; region.column += width) {
    region.columns = OL_MIN(width, end - region.column);
    transform_filters(j, region, b.packed, b.filters);
    b.filters.data += b.filters.panel_stride;
  }
}

/* The shared operand comes from further away than the L2 cache. */
static ol_lookahead look_at_next_point(const ol_winograd *w, buffers b,
                                       const ol_matrix_block *block) {
  if (!w->shares_filters) {
    return ol_look_ahead(block->a + b.input.point_stride, block->rows, block->depth,
                         block->a_stride);
  }
  return ol_look_ahead(block->b + b.filters.point_stride,
                       ol_ceil_div(block->columns, block->b_stride), block->depth * block->b_stride,
                       block->panel_stride);
}

/* `b.input` starts at the range's first tile. */
static void compute_block(const job *j, buffers b, ol_tile_range range) {
  const ol_winograd *w = j->plan;
  const ol_tiling *t = &w->tiling;
  for (size_t channel = 0; channel < t->channels; channel += w->block_channels) {
    size_t depth = OL_MIN(w->block_channels, t->channels - channel);
    ol_matrix_block block = {range.tiles,
                             range.columns,
                             depth,
                             .a_stride = b.input.row_stride,
                             .b_stride = b.filters.row_stride,
                             .panel_stride = b.filters.panel_stride,
                             .c_stride = b.products.row_stride,
                             .scale = 1};
    const float *filters = b.filters.data;
    if (w->shares_filters) {
      filters += range.column * t->channels + channel * b.filters.row_stride;
    } else {
      transform_own_filters(j, (ol_region){channel, depth, range.column, range.columns}, b);
      block.later = look_at_next_weights(j, channel, range.column);
    }
    for (size_t point = 0; point < ol_tiling_points(t); point++) {
      block.a = b.input.data + point * b.input.point_stride + channel;
      block.b = filters + point * b.filters.point_stride;
      block.c = b.products.data + point * b.products.point_stride;
      block.soon = look_at_next_point(w, b, &block);
      block.epilogue.addend = channel ? block.c : NULL;
      w->kernels->matrix->multiply(&block);
    }
  }
  w->kernels->winograd->output(t, b.products, range, j->epilogue, j->y);
}

static void compute_tiles(const void *context, size_t begin, size_t end, size_t thread) {
  const job *j = context;
  const ol_winograd *w = j->plan;
  const ol_tiling *t = &w->tiling;
  buffers b = buffers_of(j, thread);
  ol_tile_range range = {begin, end - begin, 0, t->channels};
  w->kernels->winograd->input(t, j->x, range, b.input);
  for (; range.column < t->filters; range.column += w->block_filters) {
    range.columns = OL_MIN(w->block_filters, t->filters - range.column);
    compute_block(j, b, range);
  }
}

static void compute_filters(const void *context, size_t task, size_t thread) {
  const job *j = context;
  const ol_winograd *w = j->plan;
  size_t blocks = ol_ceil_div(w->tiles, w->block_tiles);
  ol_tile_range range = {.tile = task % blocks * w->block_tiles,
                         .column = task / blocks * w->block_filters};
  range.tiles = OL_MIN(w->block_tiles, w->tiles - range.tile);
  range.columns = OL_MIN(w->block_filters, w->tiling.filters - range.column);
  buffers b = buffers_of(j, thread);
  b.input.data += range.tile * b.input.row_stride;
  compute_block(j, b, range);
}

void ol_winograd_run(const ol_winograd *w, const float *x, const ol_gemm_operand *layout,
                     const float *weights, const ol_epilogue *epilogue, float *y, void *scratch,
                     ol_pool *pool) {
  job j = {w, x, layout, weights, epilogue, y, scratch};
  const ol_tiling *t = &w->tiling;
  if (w->shares_filters) {
    size_t panels = ol_ceil_div(t->filters, w->kernels->matrix->panel_width);
    ol_parallel_tasks(pool, panels * channel_parts(t), share_filters, &j);
    ol_parallel_ranges(pool, w->tiles, w->block_tiles, compute_tiles, &j);
  } else {
    ol_parallel_ranges(pool, w->tiles, ol_grain(ol_tiling_points(t) * t->channels), share_input,
                       &j);
    size_t filter_blocks = ol_ceil_div(t->filters, w->block_filters);
    ol_parallel_tasks(pool, filter_blocks * ol_ceil_div(w->tiles, w->block_tiles), compute_filters,
                      &j);
  }
}
