#include "kernels/gemm.h"

#include <string.h>

#include "kernels/transpose.h"

static void copy_region(const ol_kernels *kernels, const ol_gemm_operand *matrix, const float *data,
                        ol_region region, float *to, size_t to_stride) {
  if (region.rows == 0 || region.columns == 0) return;
  if (matrix->gather) {
    matrix->gather(matrix->view, data, region, to, to_stride);
    return;
  }
  const float *from =
      data + region.row * matrix->row_stride + region.column * matrix->column_stride;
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
    kernels->matrix->pack(region.rows, region.columns,
                          data + region.row * b->row_stride + region.column, b->row_stride, panels,
                          panel_stride);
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
} job;

/* One matrix of the batch, and the part of its sums that a task does. */
typedef struct {
  const ol_gemm *gemm;
  const float *a, *b;
  float *c;
  size_t c_stride;
  ol_epilogue epilogue;
  size_t first_depth, end_depth;
  float *a_buffer, *b_buffer;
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

/* The first block of a sum adds the bias and addend, and the last does the rest. */
static ol_epilogue block_epilogue(const product *p, size_t offset, size_t column, bool first,
                                  bool last) {
  ol_epilogue whole = ol_epilogue_at(&p->epilogue, offset, column);
  ol_epilogue part = last ? whole : (ol_epilogue){0};
  part.bias = first ? whole.bias : NULL;
  part.addend = first ? whole.addend : p->c + offset;
  return part;
}

static void prepare_b(const product *p, ol_region region, ol_matrix_block *block) {
  const ol_gemm *g = p->gemm;
  size_t width = g->kernels->matrix->panel_width;
  if (ol_gemm_reads_panels(g)) {
    block->panel_stride = g->k * width;
    block->b = p->b + region.column * g->k + region.row * width;
    bool more = region.row + 2 * region.rows <= g->k;
    block->next_b = more ? block->b + region.rows * width : block->b;
  } else {
    block->panel_stride = g->block_depth * width + OL_LINE_FLOATS;
    block->b = block->next_b = p->b_buffer;
    ol_gemm_pack(g->kernels, &g->b, p->b, region, p->b_buffer, block->panel_stride);
  }
}

static void prepare_a(const product *p, ol_region region, ol_matrix_block *block) {
  const ol_gemm *g = p->gemm;
  if (g->copies_a) {
    block->a = p->a_buffer;
    block->a_stride = ol_round_up(region.columns, OL_LINE_FLOATS) | OL_LINE_FLOATS;
    copy_region(g->kernels, &g->a, p->a, region, p->a_buffer, block->a_stride);
  } else {
    block->a = p->a + region.row * g->a.row_stride + region.column;
    block->a_stride = g->a.row_stride;
  }
}

/* Computes a region of c that is one block wide. Each block of b serves all of its rows. */
static void multiply_strip(const product *p, ol_region strip) {
  const ol_gemm *g = p->gemm;
  ol_matrix_block block = {.columns = strip.columns, .c_stride = p->c_stride, .scale = g->scale};
  size_t depth = p->first_depth;
  do {
    block.depth = OL_MIN(g->block_depth, p->end_depth - depth);
    prepare_b(p, (ol_region){depth, block.depth, strip.column, strip.columns}, &block);
    for (size_t row = strip.row; row < strip.row + strip.rows; row += g->block_rows) {
      block.rows = OL_MIN(g->block_rows, strip.row + strip.rows - row);
      prepare_a(p, (ol_region){row, block.rows, depth, block.depth}, &block);
      size_t offset = row * p->c_stride + strip.column;
      block.c = p->c + offset;
      block.epilogue = block_epilogue(p, offset, strip.column, depth == p->first_depth,
                                      depth + block.depth == p->end_depth);
      g->kernels->matrix->multiply(&block);
    }
    depth += block.depth;
  } while (depth < p->end_depth);
}

static void run_task(const void *context, size_t task, size_t thread) {
  const job *j = context;
  const ol_gemm *g = j->gemm;
  size_t first_column = task % g->column_tasks * g->task_columns;
  task /= g->column_tasks;
  size_t first_row = task % g->row_tasks * g->task_rows;
  task /= g->row_tasks;

  product p = select_matrix(j, task / g->splits);
  p.first_depth = OL_MIN(task % g->splits * g->split_depth, g->k);
  p.end_depth = OL_MIN(p.first_depth + g->split_depth, g->k);
  p.a_buffer = j->scratch + g->partials + g->shared_b + thread * (g->a_buffer + g->b_buffer);
  p.b_buffer = p.a_buffer + g->a_buffer;
  if (g->splits > 1) {
    p.c = j->scratch + task * g->m * g->n;
    p.c_stride = g->n;
    p.epilogue = (ol_epilogue){0};
  }

  /* With nothing to pack, short strips keep c in the cache from one block of depth to the next. */
  size_t strip_rows = ol_gemm_reads_panels(g) ? g->block_rows : g->task_rows;
  size_t end_row = OL_MIN(first_row + g->task_rows, g->m);
  size_t end_column = OL_MIN(first_column + g->task_columns, g->n);
  for (size_t column = first_column; column < end_column; column += g->block_columns) {
    for (size_t row = first_row; row < end_row; row += strip_rows) {
      multiply_strip(&p, (ol_region){row, OL_MIN(strip_rows, end_row - row), column,
                                     OL_MIN(g->block_columns, end_column - column)});
    }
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

/* A task takes a block that is long in the direction in which b is contiguous. */
static ol_region packing_block(const ol_gemm *g) {
  bool transposed = !g->b.gather && g->b.column_stride != 1;
  return transposed ? (ol_region){.rows = 1024, .columns = 32}
                    : (ol_region){.rows = 64, .columns = 512};
}

static void pack_shared_b(const void *context, size_t task, size_t thread) {
  const job *j = context;
  const ol_gemm *g = j->gemm;
  ol_region block = packing_block(g);
  size_t across = ol_ceil_div(g->n, block.columns);
  block.row = task / across * block.rows;
  block.column = task % across * block.columns;
  block.rows = OL_MIN(block.rows, g->k - block.row);
  block.columns = OL_MIN(block.columns, g->n - block.column);
  size_t width = g->kernels->matrix->panel_width;
  float *panels = j->scratch + g->partials + block.column * g->k + block.row * width;
  ol_gemm_pack(g->kernels, &g->b, j->b, block, panels, g->k * width);
}

void ol_gemm_run(const ol_gemm *gemm, const float *a, const float *b, float *c,
                 const ol_epilogue *epilogue, void *scratch, ol_pool *pool) {
  job j = {gemm, a, b, c, epilogue, scratch};
  if (gemm->shares_b) {
    ol_region block = packing_block(gemm);
    size_t blocks = ol_ceil_div(gemm->k, block.rows) * ol_ceil_div(gemm->n, block.columns);
    ol_parallel_tasks(pool, blocks, pack_shared_b, &j);
    j.b = j.scratch + gemm->partials;
  }
  size_t tasks = gemm->matrices * gemm->splits * gemm->row_tasks * gemm->column_tasks;
  ol_parallel_tasks(pool, tasks, run_task, &j);
  if (gemm->splits == 1) return;
  ol_parallel_ranges(pool, gemm->matrices * gemm->m, ol_grain(gemm->n * gemm->splits), sum_partials,
                     &j);
}
