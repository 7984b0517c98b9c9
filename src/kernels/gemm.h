/* The matrix product that carries MatMul and convolution: c = epilogue(scale * a * b), in parallel,
 * for a batch of matrices. Strides count elements.
 *
 * The order of each sum depends on the shapes alone. The number of threads only decides how c is
 * cut into tasks. Each task copies what it needs for itself: where cores share no cache, handing a
 * packed operand from one to another costs more than packing it twice. */
#ifndef OL_KERNELS_GEMM_H
#define OL_KERNELS_GEMM_H

#include "base/pool.h"
#include "kernels/kernels.h"
#include "kernels/matrix.h"

#define OL_GEMM_BATCH_AXES 10

typedef struct {
  size_t row, rows, column, columns;
} ol_region;

/* Copies a nonempty region of a matrix that exists only as a view of `data` to row-major `to`. */
typedef void ol_gather_fn(const void *view, const float *data, ol_region region, float *to,
                          size_t to_stride);

/* A matrix is gathered if it has a `gather`, and otherwise one of its strides is 1. */
typedef struct {
  size_t row_stride, column_stride;
  ol_gather_fn *gather;
  const void *view;
  bool packed; /* by ol_gemm_pack; only b can be */
} ol_gemm_operand;

typedef struct {
  size_t size;
  size_t a_stride, b_stride, c_stride, bias_stride;
} ol_gemm_axis;

typedef struct {
  size_t m, n, k; /* a is m x k, and b is k x n; m and n are at least 1 */
  ol_gemm_operand a, b;
  size_t c_stride;
  float scale;
  int batch_rank;
  ol_gemm_axis batch[OL_GEMM_BATCH_AXES];

  /* For a b that is used again and again, and does not quite fit the cache. Set on every other run,
   * it has each thread start with the tasks that it did last. The results are the same. */
  bool turns_back;

  /* Set by ol_gemm_plan. */
  const ol_kernels *kernels;
  size_t matrices;
  size_t splits, split_depth; /* parts of k that are summed apart, to give threads enough to do */
  size_t task_rows, task_columns, row_tasks, column_tasks;
  size_t block_rows, block_columns, block_depth;
  bool copies_a, copies_b;   /* block by block; what is not copied is read where it lies */
  size_t partials;           /* elements of scratch */
  size_t a_buffer, b_buffer; /* the same for each thread */
  size_t scratch_size;       /* in bytes */
} ol_gemm;

void ol_gemm_plan(ol_gemm *gemm, const ol_kernels *kernels, size_t threads);

void ol_gemm_run(const ol_gemm *gemm, const float *a, const float *b, float *c,
                 const ol_epilogue *epilogue, void *scratch, ol_pool *pool);

/* How many elements a packed k x n matrix has. */
size_t ol_gemm_packed_count(const ol_kernels *kernels, size_t k, size_t n);

/* Packs a region of b into panels that lie `panel_stride` apart. For ol_gemm_run, the region is the
 * whole of k, and the panels touch. */
void ol_gemm_pack(const ol_kernels *kernels, const ol_gemm_operand *b, const float *data,
                  ol_region region, float *panels, size_t panel_stride);

#endif
