/* cuBLAS: column-major products, summed in doubles. */
#include <cublas_v2.h>
#include <stdlib.h>

#include "stand_in.h"

struct cublasContext {
  object base;
  CUstream stream;
  void *workspace;
  size_t workspace_size;
  bool uses_tf32;
};

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  CALL(CUBLAS_STATUS_ALLOC_FAILED);
  require_context();
  require_no_capture();
  *handle = create("cuBLAS handle", sizeof **handle);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  CALL(CUBLAS_STATUS_INTERNAL_ERROR);
  require_context();
  require_no_capture();
  destroy(handle, "cuBLAS handle");
  if (handle->stream) require_live(handle->stream, "stream");
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  CALL(CUBLAS_STATUS_INTERNAL_ERROR);
  require_live(handle, "cuBLAS handle");
  handle->stream = stream;
  handle->workspace = NULL;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t size) {
  CALL(CUBLAS_STATUS_INTERNAL_ERROR);
  require_live(handle, "cuBLAS handle");
  reach(workspace, size, 256);
  handle->workspace = workspace;
  handle->workspace_size = size;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  CALL(CUBLAS_STATUS_INTERNAL_ERROR);
  require_live(handle, "cuBLAS handle");
  REQUIRE(mode == CUBLAS_DEFAULT_MATH || mode == CUBLAS_TF32_TENSOR_OP_MATH);
  handle->uses_tf32 = mode == CUBLAS_TF32_TENSOR_OP_MATH;
  return CUBLAS_STATUS_SUCCESS;
}

/* A batch of matrices, with the strides of each as it is after its operation. */
typedef struct {
  const float *address;
  size_t rows, columns;
  size_t row_stride, column_stride, batch_stride;
} matrices;

typedef struct {
  struct cublasContext handle;
  matrices a, b, c;
  size_t batch;
  float alpha, beta;
} product;

/* A stride of 0 for a factor is let through; see src/gpu/cuda/blas.c. */
static matrices describe(const float *address, cublasOperation_t operation, int rows, int columns,
                         int leading, long long stride) {
  bool is_plain = operation == CUBLAS_OP_N;
  REQUIRE(is_plain || operation == CUBLAS_OP_T);
  REQUIRE(rows > 0 && columns > 0 && stride >= 0);
  REQUIRE(leading >= (is_plain ? rows : columns));
  return (matrices){address,
                    (size_t)rows,
                    (size_t)columns,
                    is_plain ? 1 : (size_t)leading,
                    is_plain ? (size_t)leading : 1,
                    (size_t)stride};
}

static size_t index_of(const matrices *m, size_t which, size_t row, size_t column) {
  return which * m->batch_stride + row * m->row_stride + column * m->column_stride;
}

static size_t span(const matrices *m, size_t batch) {
  return (index_of(m, batch - 1, m->rows - 1, m->columns - 1) + 1) * sizeof(float);
}

static const float *reach_factor(const product *p, const matrices *factor) {
  require_apart(p->c.address, span(&p->c, p->batch), factor->address, span(factor, p->batch));
  return reach(factor->address, span(factor, p->batch), sizeof(float));
}

static double dot(const product *p, const float *row, const float *column) {
  double sum = 0;
  for (size_t i = 0; i < p->a.columns; i++) {
    sum += as_factor(row[i * p->a.column_stride], p->handle.uses_tf32) *
           as_factor(column[i * p->b.row_stride], p->handle.uses_tf32);
  }
  return sum;
}

static void do_product(const void *arguments) {
  const product *p = arguments;
  if (p->handle.workspace) reach(p->handle.workspace, p->handle.workspace_size, 1);
  const float *a = reach_factor(p, &p->a);
  const float *b = reach_factor(p, &p->b);
  float *c = reach(p->c.address, span(&p->c, p->batch), sizeof *c);
  bool *is_written = zeroed(span(&p->c, p->batch) / sizeof *c);
  for (size_t which = 0; which < p->batch; which++) {
    for (size_t column = 0; column < p->c.columns; column++) {
      for (size_t row = 0; row < p->c.rows; row++) {
        size_t at = index_of(&p->c, which, row, column);
        if (is_written[at]) broken("the results of a batch overlap");
        is_written[at] = true;
        double sum =
            dot(p, a + index_of(&p->a, which, row, 0), b + index_of(&p->b, which, 0, column));
        c[at] = (float)(p->alpha * sum + (p->beta == 0 ? 0 : p->beta * c[at]));
      }
    }
  }
  free(is_written);
}

static cublasStatus_t multiply(cublasHandle_t handle, product p) {
  require_live(handle, "cuBLAS handle");
  if (!handle->workspace) require_no_capture(); /* it would allocate one */
  p.handle = *handle;
  return enqueue(handle->stream, do_product, &p, sizeof p) ? CUBLAS_STATUS_SUCCESS
                                                           : CUBLAS_STATUS_EXECUTION_FAILED;
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                           int m, int n, int k, const float *alpha, const float *a, int lda,
                           const float *b, int ldb, const float *beta, float *c, int ldc) {
  CALL(CUBLAS_STATUS_EXECUTION_FAILED);
  return multiply(handle, (product){.a = describe(a, op_a, m, k, lda, 0),
                                    .b = describe(b, op_b, k, n, ldb, 0),
                                    .c = describe(c, CUBLAS_OP_N, m, n, ldc, 0),
                                    .batch = 1,
                                    .alpha = *alpha,
                                    .beta = *beta});
}

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t op_a,
                                         cublasOperation_t op_b, int m, int n, int k,
                                         const float *alpha, const float *a, int lda,
                                         long long stride_a, const float *b, int ldb,
                                         long long stride_b, const float *beta, float *c, int ldc,
                                         long long stride_c, int batch) {
  CALL(CUBLAS_STATUS_EXECUTION_FAILED);
  REQUIRE(batch > 0);
  return multiply(handle, (product){.a = describe(a, op_a, m, k, lda, stride_a),
                                    .b = describe(b, op_b, k, n, ldb, stride_b),
                                    .c = describe(c, CUBLAS_OP_N, m, n, ldc, stride_c),
                                    .batch = (size_t)batch,
                                    .alpha = *alpha,
                                    .beta = *beta});
}
