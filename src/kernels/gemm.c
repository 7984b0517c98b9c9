#include "kernels/gemm.h"

#include <string.h>

#include "kernels/transpose.h"

static const float *corner(const ol_gemm_operand *matrix, const float *data, ol_region region) {
  return data + region.row * matrix->row_stride + region.column * matrix->column_stride;
}

static void copy_region(const ol_kernels *kernels, const ol_gemm_operand *matrix, const float *data,
                        ol_region region, float *to, size_t to_stride) {
  if (region.rows == 0 || region.columns == 0) return;
  if (matrix->gather) {
    matrix->gather(matrix->view, data, region, to, to_stride);
    return;
  }
  const float *from = corner(matrix, data, region);
  if (matrix->column_stride == 1) {
    kernels->matrix->copy(region.rows, region.columns, from, matrix->row_stride, to, to_stride);
  } else {
    kernels->transpose->matrix(region.columns, region.rows, from, matrix->column_stride, to,
                               to_stride);
  }
}

void ol_gemm_pack(const ol_kernels *kernels, const ol_gemm_operand *b, const float *data,
                  ol_region region, float *panels, size_t panel_stride) {
  if (!b->gather && b->column_stride == 1) {
    kernels->matrix->pack(region.rows, region.columns, corner(b, data, region), b->row_stride,
                          panels, panel_stride);
    return;
  }
  size_t width = kernels->matrix->panel_width;
  for (size_t done = 0; done < region.columns; done += width) {
    float *panel = panels + done / width * panel_stride;
    ol_region part = {region.row, region.rows, region.column + done,
                      OL_MIN(width, region.columns - done)};
    if (part.columns < width) memset(panel, 0, region.rows * width * sizeof(float));
    copy_region(kernels, b, data, part, panel, width);
  }
}

typedef struct {
  const ol_gemm *gemm;
  const float *a, *b;
  float *c;
  const ol_epilogue *epilogue;
  float *scratch;
  ol_pool *pool;
} job;

/* One matrix of the batch, and the part of its sums that a task does. */
typedef struct {
  const ol_gemm *gemm;
  const float *a, *b;
  float *c;
  size_t c_stride;
  ol_epilogue epilogue;
  size_t first_row, end_row, first_column, end_column, first_depth, end_depth;
} product;

static product select_matrix(const job *j, size_t index) {
  const ol_gemm *g = j->gemm;
  product p = {g, j->a, j->b, .c_stride = g->c_stride};
  size_t c_offset = 0;
  size_t bias_offset = 0;
  for (int i = g->batch_rank - 1; i >= 0; i--) {
    const ol_gemm_axis *axis = &g->batch[i];
    size_t position = index % axis->size;
    index /= axis->size;
    p.a += position * axis->a_stride;
    p.b += position * axis->b_stride;
    c_offset += position * axis->c_stride;
    bias_offset += position * axis->bias_stride;
  }
  p.c = j->c + c_offset;
  p.epilogue = ol_epilogue_at(j->epilogue, c_offset, bias_offset);
  return p;
}

static size_t task_count(const ol_gemm *g) {
  return g->matrices * g->splits * g->row_tasks * g->column_tasks;
}

static product select_task(const job *j, size_t task) {
  const ol_gemm *g = j->gemm;
  if (g->turns_back) task = ol_mirrored_task(j->pool, task_count(g), task);
  size_t sum = task / (g->row_tasks * g->column_tasks);
  product p = select_matrix(j, sum / g->splits);
  p.first_column = task % g->column_tasks * g->task_columns;
  p.end_column = OL_MIN(p.first_column + g->task_columns, g->n);
  p.first_row = task / g->column_tasks % g->row_tasks * g->task_rows;
  p.end_row = OL_MIN(p.first_row + g->task_rows, g->m);
  p.first_depth = OL_MIN(sum % g->splits * g->split_depth, g->k);
  p.end_depth = OL_MIN(p.first_depth + g->split_depth, g->k);
  if (g->splits > 1) {
    p.c = j->scratch + sum * g->m * g->n;
    p.c_stride = g->n;
    p.epilogue = (ol_epilogue){0};
  }
  return p;
}

/* A block of a stays in the L2 cache while the task's blocks of b pass it, one by one. */
typedef struct {
  const product *product; /* NULL past the last task */
  size_t row, depth;
} sweep;

static sweep first_sweep(const product *p) {
  return p ? (sweep){p, p->first_row, p->first_depth} : (sweep){0};
}

static sweep sweep_after(sweep s, const product *next_task) {
  const product *p = s.product;
  const ol_gemm *g = p->gemm;
  if (s.depth + g->block_depth < p->end_depth) return (sweep){p, s.row, s.depth + g->block_depth};
  if (s.row + g->block_rows < p->end_row) return (sweep){p, s.row + g->block_rows, p->first_depth};
  return first_sweep(next_task);
}

static ol_region block_of_a(sweep s) {
  const product *p = s.product;
  return (ol_region){s.row, OL_MIN(p->gemm->block_rows, p->end_row - s.row), s.depth,
                     OL_MIN(p->gemm->block_depth, p->end_depth - s.depth)};
}

static ol_region block_of_b(sweep s, size_t column) {
  const product *p = s.product;
  return (ol_region){s.depth, block_of_a(s).columns, column,
                     OL_MIN(p->gemm->block_columns, p->end_column - column)};
}

static ol_lookahead look_at(const ol_gemm_operand *matrix, const float *data, ol_region region) {
  if (matrix->gather) return (ol_lookahead){0};
  const float *start = corner(matrix, data, region);
  return matrix->column_stride == 1
             ? ol_look_ahead(start, region.rows, region.columns, matrix->row_stride)
             : ol_look_ahead(start, region.columns, region.rows, matrix->column_stride);
}

static const float *packed_corner(const product *p, ol_region region) {
  const ol_gemm *g = p->gemm;
  return p->b + region.column * g->k + region.row * g->kernels->matrix->panel_width;
}

static ol_lookahead look_at_b(sweep s, size_t column) {
  const product *p = s.product;
  const ol_gemm *g = p->gemm;
  ol_region region = block_of_b(s, column);
  if (!g->b.packed) return look_at(&g->b, p->b, region);
  size_t width = g->kernels->matrix->panel_width;
  return ol_look_ahead(packed_corner(p, region), ol_ceil_div(region.columns, width),
                       region.rows * width, g->k * width);
}

static void prepare_a(const product *p, ol_region region, float *buffer, ol_matrix_block *block) {
  const ol_gemm *g = p->gemm;
  block->rows = region.rows;
  block->depth = region.columns;
  if (g->copies_a) {
    block->a = buffer;
    block->a_stride = ol_round_up(region.columns, OL_LINE_FLOATS) | OL_LINE_FLOATS;
    copy_region(g->kernels, &g->a, p->a, region, buffer, block->a_stride);
  } else {
    block->a = corner(&g->a, p->a, region);
    block->a_is_transposed = g->a.column_stride != 1;
    block->a_stride = block->a_is_transposed ? g->a.column_stride : g->a.row_stride;
  }
}

static void prepare_b(const product *p, ol_region region, float *buffer, ol_matrix_block *block) {
  const ol_gemm *g = p->gemm;
  size_t width = g->kernels->matrix->panel_width;
  block->columns = region.columns;
  block->b_stride = width;
  if (g->b.packed) {
    block->b = packed_corner(p, region);
    block->panel_stride = g->k * width;
  } else if (g->copies_b) {
    block->b = buffer;
    block->panel_stride = g->block_depth * width + OL_LINE_FLOATS;
    ol_gemm_pack(g->kernels, &g->b, p->b, region, buffer, block->panel_stride);
  } else {
    block->b = corner(&g->b, p->b, region);
    block->b_stride = g->b.row_stride;
    block->panel_stride = width;
  }
}

static bool is_last_of_sum(sweep s) {
  return s.depth + s.product->gemm->block_depth >= s.product->end_depth;
}

/* The first block of a sum adds the bias and addend, and the last does the rest. */
static void prepare_c(sweep s, size_t column, ol_matrix_block *block) {
  const product *p = s.product;
  size_t offset = s.row * p->c_stride + column;
  bool is_first = s.depth == p->first_depth;
  ol_epilogue whole = ol_epilogue_at(&p->epilogue, offset, column);
  block->c = p->c + offset;
  block->epilogue = is_last_of_sum(s) ? whole : (ol_epilogue){0};
  block->epilogue.bias = is_first ? whole.bias : NULL;
  block->epilogue.addend = is_first ? whole.addend : block->c;
}

/* Results wait for their activation until the rows are this long, but no longer than the cache
 * keeps them. */
#define ACTIVATED_COLUMNS ((size_t)192)

static void run_sweep(sweep s, sweep next, float *a_buffer) {
  const product *p = s.product;
  const ol_gemm *g = p->gemm;
  ol_matrix_block block = {.c_stride = p->c_stride, .scale = g->scale};
  prepare_a(p, block_of_a(s), a_buffer, &block);
  if (next.product) block.later = look_at(&g->a, next.product->a, block_of_a(next));

  ol_unary_fn *activation = is_last_of_sum(s) ? p->epilogue.activation : NULL;
  size_t activated = p->first_column;
  for (size_t column = p->first_column; column < p->end_column;) {
    prepare_b(p, block_of_b(s, column), a_buffer + g->a_buffer, &block);
    prepare_c(s, column, &block);
    column += block.columns;
    if (column < p->end_column) {
      block.soon = look_at_b(s, column);
    } else if (next.product) {
      block.soon = look_at_b(next, next.product->first_column);
    }
    g->kernels->matrix->multiply(&block);

    if (!activation || (column - activated < ACTIVATED_COLUMNS && column < p->end_column)) continue;
    for (size_t row = s.row; row < s.row + block.rows; row++) {
      float *results = p->c + row * p->c_stride + activated;
      activation(column - activated, results, results);
    }
    activated = column;
  }
}

/* A thread takes its tasks in order, so the next task is what to fetch at the end of this one. */
static void run_task(const void *context, size_t task, size_t thread) {
  const job *j = context;
  const ol_gemm *g = j->gemm;
  bool is_last = task + 1 == task_count(g);
  product own = select_task(j, task);
  product following = is_last ? own : select_task(j, task + 1);
  float *buffers = j->scratch + g->partials + thread * (g->a_buffer + g->b_buffer);
  for (sweep s = first_sweep(&own); s.product == &own;) {
    sweep next = sweep_after(s, is_last ? NULL : &following);
    run_sweep(s, next, buffers);
    s = next;
  }
}

static void sum_partials(const void *context, size_t begin, size_t end, size_t thread) {
  const job *j = context;
  const ol_gemm *g = j->gemm;
  for (size_t index = begin; index < end; index++) {
    size_t matrix = index / g->m;
    size_t row = index % g->m;
    product p = select_matrix(j, matrix);
    ol_epilogue epilogue = ol_epilogue_at(&p.epilogue, row * g->c_stride, 0);
    const float *partials = j->scratch + (matrix * g->splits * g->m + row) * g->n;
    g->kernels->matrix->sum_rows(g->n, g->splits, partials, g->m * g->n, &epilogue,
                                 p.c + row * g->c_stride);
  }
}

void ol_gemm_run(const ol_gemm *gemm, const float *a, const float *b, float *c,
                 const ol_epilogue *epilogue, void *scratch, ol_pool *pool) {
  job j = {gemm, a, b, c, epilogue, scratch, pool};
  ol_parallel_tasks(pool, task_count(gemm), run_task, &j);
  if (gemm->splits == 1) return;
  ol_parallel_ranges(pool, gemm->matrices * gemm->m, ol_grain(gemm->n * gemm->splits), sum_partials,
                     &j);
}
