/* Matrix products by cuBLAS. */
#include "gpu/cuda/cuda_driver.h"

/* NVIDIA's advice for Hopper and later, and more than enough before. */
#define WORKSPACE_SIZE ((size_t)32 << 20)

static ol_status check(cublasStatus_t result, const char *call) {
  if (result == CUBLAS_STATUS_SUCCESS) return NULL;
  return ol_error(result == CUBLAS_STATUS_ALLOC_FAILED ? ORLOP_OUT_OF_MEMORY : ORLOP_DEVICE_ERROR,
                  "%s failed with %s", call, cublasGetStatusName(result));
}

#define CUBLAS(function, ...) check(function(__VA_ARGS__), #function)

/* Without a workspace of its own, cuBLAS would allocate in each graph that is recorded. Setting the
 * stream drops the workspace, so that comes first. */
ol_status ol_cublas_start(ol_gpu *gpu) {
  cublasHandle_t handle;
  OL_TRY(CUBLAS(cublasCreate, &handle));
  gpu->blas = handle;
  OL_TRY(CUBLAS(cublasSetStream, handle, gpu->stream));
  OL_TRY(OL_CUDA(cuMemAlloc, &gpu->blas_workspace, WORKSPACE_SIZE));
  OL_TRY(CUBLAS(cublasSetWorkspace, handle, ol_as_pointer(gpu->blas_workspace), WORKSPACE_SIZE));
  return CUBLAS(cublasSetMathMode, handle,
                gpu->allows_tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH);
}

void ol_cublas_stop(ol_gpu *gpu) {
  if (gpu->blas) cublasDestroy(gpu->blas);
  if (gpu->blas_workspace) cuMemFree(gpu->blas_workspace);
}

static cublasOperation_t operation(ol_blas_matrix matrix) {
  return matrix.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

/* cuBLAS reads columns where these have rows, so it computes the transpose: y' = b' * a'.
 *
 * A factor that the batch shares has a stride of 0. cuBLAS's manual rules that out, but ONNX
 * Runtime's MatMul relies on it too. */
ol_status ol_cublas_multiply(ol_gpu *gpu, const ol_blas_product *p, const ol_address *operands) {
  float *y = ol_device_pointer(operands[0]);
  const float *a = ol_device_pointer(operands[1]);
  const float *b = ol_device_pointer(operands[2]);
  const float beta = p->accumulates ? 1 : 0;
  if (p->batch == 1) {
    return CUBLAS(cublasSgemm, gpu->blas, operation(p->b), operation(p->a), (int)p->n, (int)p->m,
                  (int)p->k, &p->scale, b, (int)p->b.row_stride, a, (int)p->a.row_stride, &beta, y,
                  (int)p->y.row_stride);
  }
  return CUBLAS(cublasSgemmStridedBatched, gpu->blas, operation(p->b), operation(p->a), (int)p->n,
                (int)p->m, (int)p->k, &p->scale, b, (int)p->b.row_stride,
                (long long)p->b.batch_stride, a, (int)p->a.row_stride, (long long)p->a.batch_stride,
                &beta, y, (int)p->y.row_stride, (long long)p->y.batch_stride, (int)p->batch);
}
