/* A task prepares a block of rows, which accounts for their zero points, and passes panels of
 * 8-bit weights over it. The weights' zero points are taken out afterwards, by the rows' sums. */
#include "kernels/integer_gemm.h"

#include <string.h>

#define BLOCK_ROWS ((size_t)72)
#define BLOCK_COLUMNS ((size_t)128)

/* A task is worth handing over from this many multiplications on. */
#define TASK_MULTIPLICATIONS ((size_t)1 << 17)
#define TASKS_FOR_EACH_THREAD ((size_t)4)

static const uint8_t no_zero_point = 0;

void ol_integer_pack_panel(size_t k, size_t columns, size_t width, size_t step, const uint8_t *from,
                           size_t row_stride, size_t column_stride, uint8_t flip, int8_t *panel) {
  if (columns < width || k % step) memset(panel, 0, ol_round_up(k, step) * width);
  for (size_t row = 0; row < k; row++) {
    int8_t *to = panel + row / step * step * width + row % step;
    for (size_t column = 0; column < columns; column++) {
      uint8_t weight = from[row * row_stride + column * column_stride];
      to[step * column] = (int8_t)((weight ^ flip) - OL_SIGN_FLIP);
    }
  }
}

/* The bytes of a prepared row. */
static size_t row_size(const ol_integer_gemm *g) {
  return ol_ceil_div(g->k, g->kernels->depth_step) * sizeof(uint32_t);
}

static void plan_tasks(ol_integer_gemm *g, size_t threads) {
  size_t matrices = 1;
  for (int i = 0; i < g->batch_rank; i++) matrices *= g->batch[i];
  g->task_rows = OL_MIN(g->m, ol_even_part(g->m, BLOCK_ROWS, OL_INTEGER_TILE_ROWS));
  g->row_tasks = ol_ceil_div(g->m, g->task_rows);

  size_t wanted = threads > 1 ? threads * TASKS_FOR_EACH_THREAD : 1;
  size_t columns = ol_ceil_div(g->n, ol_ceil_div(wanted, matrices * g->row_tasks));
  size_t fewest = ol_ceil_div(TASK_MULTIPLICATIONS, g->task_rows * OL_MAX(g->k, 1));
  g->task_columns = ol_round_up(OL_MAX(columns, fewest), g->kernels->panel_width);
  g->column_tasks = ol_ceil_div(g->n, g->task_columns);
  g->tasks = matrices * g->row_tasks * g->column_tasks;
}

bool ol_integer_gemm_plan(ol_integer_gemm *gemm, const ol_kernels *kernels, size_t threads) {
  gemm->kernels = kernels->integer;
  size_t sums = BLOCK_ROWS * BLOCK_COLUMNS;
  size_t rest = ol_round_up(gemm->k, OL_ALIGNMENT); /* for a patch, or a list of taps */
  if (gemm->depthwise) {
    sums = (size_t)gemm->window.axes[OL_WINDOW_AXES - 1].output * gemm->n;
    rest = ol_window_walk_scratch(&gemm->window);
  } else {
    plan_tasks(gemm, threads);
    gemm->rows_size = ol_round_up(gemm->task_rows * row_size(gemm), OL_ALIGNMENT);
  }
  gemm->sums_size = ol_round_up(sums * sizeof(int32_t), OL_ALIGNMENT);
  gemm->thread_size = gemm->sums_size + gemm->rows_size + rest;
  return OL_CHECKED_MUL(gemm->thread_size, threads, &gemm->scratch_size);
}

typedef struct {
  const ol_integer_gemm *gemm;
  const ol_integer_arrays *arrays;
  char *scratch;
} job;

/* Where one matrix of the batch starts in each operand. */
typedef struct {
  size_t at[OL_INTEGER_OPERANDS];
} origin;

static origin select_matrix(const ol_integer_gemm *g, size_t index) {
  origin o = {0};
  for (int axis = g->batch_rank - 1; axis >= 0; axis--) {
    size_t position = index % g->batch[axis];
    index /= g->batch[axis];
    for (int i = 0; i < OL_INTEGER_OPERANDS; i++) o.at[i] += position * g->strides[i].batch[axis];
  }
  return o;
}

/* Sets all but the size of the block and its sums. */
static ol_integer_results results_at(const job *j, origin o, size_t row, size_t column) {
  const ol_integer_gemm *g = j->gemm;
  const ol_integer_arrays *a = j->arrays;
  for (int i = 0; i < OL_INTEGER_OPERANDS; i++) {
    o.at[i] += row * g->strides[i].row + column * g->strides[i].column;
  }
  return (ol_integer_results){
      .w_zeros = a->w_zeros ? a->w_zeros + o.at[OL_AT_W_ZERO] : &no_zero_point,
      .w_zero_step = g->strides[OL_AT_W_ZERO].column,
      .w_flip = g->w_flip,
      .offsets = a->offsets ? a->offsets + o.at[OL_AT_BIAS] : NULL,
      .scales = a->scales ? a->scales + o.at[OL_AT_SCALE] : NULL,
      .scale_stride = g->strides[OL_AT_SCALE].row,
      .scale_step = g->strides[OL_AT_SCALE].column,
      .epilogue = ol_epilogue_at(&a->epilogue, o.at[OL_AT_Y], o.at[OL_AT_BIAS]),
      .quantizes = a->y_zero != NULL,
      .y_scale = a->y_scale ? *a->y_scale : 1,
      .y_zero = a->y_zero ? *a->y_zero : 0,
      .y_flip = g->y_flip,
      .y = (char *)a->y + o.at[OL_AT_Y] * (a->y_zero ? 1 : sizeof(float)),
      .y_stride = g->strides[OL_AT_Y].row};
}

/* Symmetric weights are the usual kind, and need no correction. */
static bool has_zero_points(const ol_integer_results *r) {
  for (size_t i = 0; i < (r->w_zero_step ? r->columns : 1); i++) {
    if ((r->w_zeros[i] ^ r->w_flip) != OL_SIGN_FLIP) return true;
  }
  return false;
}

static bool is_inside(const ol_window_axis *axis, int64_t position) {
  return position >= 0 && position < axis->input;
}

/* Copies the taps along one line of the input, which is NULL if it lies in the padding. */
static void gather_line(const ol_window *window, const uint8_t *line, int64_t first,
                        size_t channels, uint8_t padding, uint8_t *to) {
  const ol_window_axis *axis = &window->axes[2];
  bool touching = axis->dilation == 1 && channels == window->channels;
  if (line && touching && first >= 0 && first + axis->kernel <= axis->input) {
    memcpy(to, line + (size_t)first * channels, (size_t)axis->kernel * channels);
    return;
  }
  for (int64_t tap = 0; tap < axis->kernel; tap++, to += channels) {
    int64_t position = first + tap * axis->dilation;
    if (line && is_inside(axis, position)) {
      memcpy(to, line + (size_t)position * window->channels, channels);
    } else {
      memset(to, padding, channels);
    }
  }
}

static void gather_patch(const ol_integer_gemm *g, const uint8_t *x, size_t pixel, uint8_t padding,
                         uint8_t *to) {
  if (g->k == 0) return;
  const ol_window_axis *axes = g->window.axes;
  size_t channels = g->k / ol_window_taps(&g->window);
  int64_t first[OL_WINDOW_AXES];
  int64_t image = (int64_t)pixel;
  for (int i = OL_WINDOW_AXES - 1; i >= 0; i--) {
    first[i] = image % axes[i].output * axes[i].stride - axes[i].pad;
    image /= axes[i].output;
  }
  for (int64_t plane_tap = 0; plane_tap < axes[0].kernel; plane_tap++) {
    int64_t z = first[0] + plane_tap * axes[0].dilation;
    for (int64_t line_tap = 0; line_tap < axes[1].kernel; line_tap++) {
      int64_t y = first[1] + line_tap * axes[1].dilation;
      const uint8_t *line = NULL;
      if (is_inside(&axes[0], z) && is_inside(&axes[1], y)) {
        int64_t start = ((image * axes[0].input + z) * axes[1].input + y) * axes[2].input;
        line = x + (size_t)start * g->window.channels;
      }
      gather_line(&g->window, line, first[2], channels, padding, to);
      to += (size_t)axes[2].kernel * channels;
    }
  }
}

/* Returns the row's shift. */
static int32_t prepare_row(const job *j, const origin *o, size_t row, uint8_t *patch, void *to) {
  const ol_integer_gemm *g = j->gemm;
  const uint8_t *zeros = j->arrays->x_zeros;
  uint8_t zero = zeros ? zeros[o->at[OL_AT_X_ZERO] + row * g->strides[OL_AT_X_ZERO].row] : 0;
  const uint8_t *x = j->arrays->x + o->at[OL_AT_X];
  if (g->has_window) gather_patch(g, x, row, zero, patch);
  const uint8_t *from = g->has_window ? patch : x + row * g->strides[OL_AT_X].row;
  return g->kernels->prepare(g->k, from, zero, g->x_flip, to);
}

static void multiply_task(const void *context, size_t task, size_t thread) {
  const job *j = context;
  const ol_integer_gemm *g = j->gemm;
  size_t first_column = task % g->column_tasks * g->task_columns;
  size_t end_column = OL_MIN(first_column + g->task_columns, g->n);
  task /= g->column_tasks;
  size_t first_row = task % g->row_tasks * g->task_rows;
  size_t rows = OL_MIN(g->task_rows, g->m - first_row);
  origin o = select_matrix(g, task / g->row_tasks);

  char *scratch = j->scratch + thread * g->thread_size;
  int32_t *sums = (int32_t *)scratch;
  char *prepared = scratch + g->sums_size;
  uint8_t *patch = (uint8_t *)scratch + g->sums_size + g->rows_size;
  int32_t shifts[BLOCK_ROWS];
  for (size_t r = 0; r < rows; r++) {
    shifts[r] = prepare_row(j, &o, first_row + r, patch, prepared + r * row_size(g));
  }
  const ol_integer_rows x = {rows, ol_round_up(g->k, g->kernels->depth_step), prepared, shifts};

  int32_t row_sums[BLOCK_ROWS];
  bool summed = false;
  const int8_t *w = (const int8_t *)j->arrays->w + o.at[OL_AT_W];
  for (size_t column = first_column; column < end_column; column += BLOCK_COLUMNS) {
    ol_integer_results results = results_at(j, o, first_row, column);
    results.rows = rows;
    results.columns = OL_MIN(BLOCK_COLUMNS, end_column - column);
    size_t panels = ol_ceil_div(results.columns, g->kernels->panel_width);
    results.sums = sums;
    results.sums_stride = panels * g->kernels->panel_width;
    if (has_zero_points(&results)) {
      if (!summed) g->kernels->sum_rows(&x, row_sums);
      summed = true;
      results.row_sums = row_sums;
    }
    g->kernels->multiply(&x, panels, w + column * x.depth, sums);
    g->kernels->finish(&results);
  }
}

static void depthwise_lines(const void *context, size_t begin, size_t end, size_t thread) {
  const job *j = context;
  const ol_integer_gemm *g = j->gemm;
  const ol_integer_arrays *a = j->arrays;
  char *scratch = j->scratch + thread * g->thread_size;
  size_t pixels = (size_t)g->window.axes[OL_WINDOW_AXES - 1].output;
  for (size_t line = begin; line < end; line++) {
    ol_integer_results results = results_at(j, (origin){0}, line * pixels, 0);
    ol_integer_depthwise d = {.x = a->x,
                              .w = a->w,
                              .w_zeros = results.w_zeros,
                              .w_zero_step = results.w_zero_step,
                              .x_zero = a->x_zeros ? *a->x_zeros : 0,
                              .x_flip = g->x_flip,
                              .w_flip = g->w_flip,
                              .sums = (int32_t *)scratch,
                              .first_output = line * pixels * g->n};
    ol_window_tap *taps = (ol_window_tap *)(scratch + g->sums_size);
    ol_window_walk(&g->window, line, line + 1, taps, g->kernels->depthwise, &d);
    results.rows = pixels;
    results.columns = results.sums_stride = g->n;
    results.sums = d.sums;
    g->kernels->finish(&results);
  }
}

void ol_integer_gemm_run(const ol_integer_gemm *gemm, const ol_integer_arrays *arrays,
                         void *scratch, ol_pool *pool) {
  job j = {gemm, arrays, scratch};
  if (gemm->depthwise) {
    size_t grain = ol_grain(gemm->sums_size / sizeof(int32_t));
    ol_parallel_ranges(pool, ol_window_lines(&gemm->window), grain, depthwise_lines, &j);
  } else {
    ol_parallel_tasks(pool, gemm->tasks, multiply_task, &j);
  }
}
