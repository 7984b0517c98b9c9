/* How a product is cut up: into tasks for the threads, and into blocks for the caches. */
#include "kernels/gemm.h"

/* In elements. A block of b shares the L2 cache with the next that is being fetched. */
#define BLOCK_DEPTH ((size_t)512)
#define B_BLOCK_SIZE ((size_t)32768)

/* So does a block of a, unless b has to be copied for each. Then it is better that a be tall, and
 * come from the next cache, a strip at a time. */
#define BLOCK_ROWS ((size_t)144)
#define TALL_BLOCK_ROWS ((size_t)1152)

/* A long sum with few results is split. That and the depth of a block decide the order of each sum,
 * so they depend neither on the threads nor on how the operands are stored. */
#define SHORTEST_SPLIT ((size_t)512)
#define MOST_SPLITS ((size_t)32)
#define LARGEST_SPLIT_RESULT ((size_t)65536)

/* Rough costs in cycles, for choosing among ways to cut the work. */
#define MULTIPLY_COST (1.0 / 16)
#define READ_COST 0.3
#define COPY_COST 1.0
#define TASK_COST 300.0
#define PARALLEL_COST 3000.0

static void split_depth(ol_gemm *g) {
  const size_t multiple = 4; /* so that two or four threads get equal shares */
  size_t splits = OL_MIN(g->k / SHORTEST_SPLIT, MOST_SPLITS) / multiple * multiple;
  if (splits == 0 || g->m * g->n * g->matrices > LARGEST_SPLIT_RESULT) splits = 1;
  g->splits = splits;
  g->split_depth = ol_round_up(ol_ceil_div(g->k, splits), OL_LINE_FLOATS);
  g->block_depth =
      OL_MAX(ol_even_part(g->split_depth, BLOCK_DEPTH, OL_LINE_FLOATS), OL_LINE_FLOATS);
  g->partials = splits > 1 ? ol_round_up(splits * g->matrices * g->m * g->n, OL_LINE_FLOATS) : 0;
}

/* Operands are read where they lie, unless the sum walks down rows so far apart that they crowd
 * into a few cache sets. Even then, a wide tile has enough to do while it waits for them. */
static bool is_worth_copying(const ol_gemm *g, size_t stride, size_t tiles_that_read_it) {
  const size_t crowding_stride = 64, wide_tile = 64, enough_tiles = 8;
  return stride % crowding_stride == 0 && g->kernels->matrix->tile_columns < wide_tile &&
         tiles_that_read_it >= enough_tiles;
}

static bool should_copy_a(const ol_gemm *g) {
  if (g->a.gather) return true;
  return g->a.column_stride != 1 &&
         is_worth_copying(g, g->a.column_stride, g->n / g->kernels->matrix->tile_columns);
}

static bool should_copy_b(const ol_gemm *g) {
  size_t vector_width = g->kernels->matrix->panel_width / 2;
  if (g->b.packed) return false;
  if (g->b.gather || g->b.column_stride != 1 || g->n % vector_width) return true;
  return is_worth_copying(g, g->b.row_stride, g->m / g->kernels->matrix->tile_rows);
}

static size_t tallest_block(const ol_gemm *g) {
  return g->copies_b && !g->a.gather ? TALL_BLOCK_ROWS : BLOCK_ROWS;
}

/* A lone row only streams the weights, which is fastest from several whole panels at once. */
static bool streams_b(const ol_gemm *g) {
  return g->m == 1 && !g->copies_a && !g->copies_b;
}

static double estimate_time(const ol_gemm *g, size_t rows, size_t columns, size_t threads) {
  size_t down = ol_ceil_div(g->m, rows), across = ol_ceil_div(g->n, columns);
  size_t tasks = down * across * g->matrices * g->splits;

  /* The last tasks are smaller, which leaves a thread free to help the others. */
  double height = ((double)rows + (double)g->m / (double)down) / 2;
  double width = ((double)columns + (double)g->n / (double)across) / 2;
  double a_cost = height * (g->copies_a ? COPY_COST : READ_COST);
  double b_cost =
      width * (double)ol_ceil_div(rows, tallest_block(g)) * (g->copies_b ? COPY_COST : READ_COST);
  double multiply_cost = OL_MAX(height, 4) * width * MULTIPLY_COST;
  double task = TASK_COST + (multiply_cost + a_cost + b_cost) * (double)g->split_depth;
  if (tasks == 1 || threads < 2) return task * (double)tasks;

  /* Threads rarely keep the same pace, and smaller tasks let one help another at the end. */
  const double imbalance = 0.15;
  return PARALLEL_COST + task * ((double)ol_ceil_div(tasks, threads) + imbalance);
}

static size_t next_part_count(size_t parts) {
  return parts < 4 ? parts + 1 : parts + parts / 2 / 2 * 2;
}

static void choose_tasks(ol_gemm *g, size_t threads) {
  const ol_matrix_kernels *matrix = g->kernels->matrix;
  const size_t most_tasks = threads > 1 ? threads * 16 : 1;
  bool is_narrow = g->n < 2 * threads * matrix->tile_columns;
  size_t column_step = is_narrow ? matrix->panel_width : matrix->tile_columns;
  if (streams_b(g)) column_step = OL_LONE_ROW_PANELS * matrix->panel_width;
  double best = 0;
  for (size_t down = 1; down <= most_tasks; down = next_part_count(down)) {
    size_t rows = ol_round_up(ol_ceil_div(g->m, down), matrix->tile_rows);
    for (size_t across = 1; down * across <= most_tasks; across = next_part_count(across)) {
      size_t columns = ol_round_up(ol_ceil_div(g->n, across), column_step);
      double time = estimate_time(g, OL_MIN(rows, g->m), OL_MIN(columns, g->n), threads);
      if (best == 0 || time < best) {
        best = time;
        g->task_rows = rows;
        g->task_columns = columns;
      }
      if (columns == column_step) break;
    }
    if (rows == matrix->tile_rows) break;
  }
  g->row_tasks = ol_ceil_div(g->m, g->task_rows);
  g->column_tasks = ol_ceil_div(g->n, g->task_columns);
}

static void choose_blocks(ol_gemm *g) {
  const ol_matrix_kernels *matrix = g->kernels->matrix;
  g->block_rows = ol_even_part(g->task_rows, tallest_block(g), matrix->tile_rows);
  size_t panel_size = g->block_depth * matrix->panel_width;
  size_t widest = B_BLOCK_SIZE / g->block_depth / matrix->tile_columns * matrix->tile_columns;
  g->block_columns = streams_b(g) ? g->task_columns : OL_MIN(widest, g->task_columns);
  size_t panels = g->block_columns / matrix->panel_width;

  /* The extra line keeps rows and panels out of each other's cache sets. */
  g->a_buffer = g->copies_a ? g->block_rows * (g->block_depth + OL_LINE_FLOATS) : 0;
  g->b_buffer = g->copies_b ? panels * (panel_size + OL_LINE_FLOATS) : 0;
}

void ol_gemm_plan(ol_gemm *gemm, const ol_kernels *kernels, size_t threads) {
  gemm->kernels = kernels;
  gemm->matrices = 1;
  for (int i = 0; i < gemm->batch_rank; i++) gemm->matrices *= gemm->batch[i].size;
  gemm->copies_a = should_copy_a(gemm);
  gemm->copies_b = should_copy_b(gemm);
  split_depth(gemm);
  choose_tasks(gemm, threads);
  choose_blocks(gemm);
  gemm->scratch_size =
      (gemm->partials + threads * (gemm->a_buffer + gemm->b_buffer)) * sizeof(float);
}

size_t ol_gemm_packed_count(const ol_kernels *kernels, size_t k, size_t n) {
  return k * ol_round_up(n, kernels->matrix->panel_width);
}
