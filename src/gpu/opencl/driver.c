/* The OpenCL driver, with CLBlast for products. */
#include <clblast_c.h>

#include "base/memory.h"
#include "gpu/opencl/opencl.h"

ol_status ol_check_opencl(cl_int code, const char *call) {
  if (code == CL_SUCCESS) return NULL;
  bool lacks_memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY ||
                      code == CL_OUT_OF_RESOURCES || code == CLBlastTempBufferAllocFailure;
  if (lacks_memory) return ol_error(ORLOP_OUT_OF_MEMORY, "%s ran out of memory (%d)", call, code);
  return ol_error(ORLOP_DEVICE_ERROR, "%s failed with the code %d", call, code);
}

/* ---- Memory ---- */

static ol_status allocate(ol_gpu *gpu, size_t size, void **memory) {
  if (size > gpu->largest_allocation) {
    return ol_error(ORLOP_OUT_OF_MEMORY, "it allocates at most %zu bytes at once",
                    (size_t)gpu->largest_allocation);
  }
  cl_int code;
  *memory = clCreateBuffer(gpu->context, CL_MEM_READ_WRITE, size, NULL, &code);
  return ol_check_opencl(code, "clCreateBuffer");
}

static void free_memory(ol_gpu *gpu, void *memory) {
  clReleaseMemObject(memory);
}

static ol_status upload(ol_gpu *gpu, ol_address to, const void *from, size_t size) {
  return OL_OPENCL(clEnqueueWriteBuffer, gpu->queue, to.memory, /*blocking_write=*/CL_TRUE,
                   to.offset, size, from, 0, NULL, NULL);
}

static ol_status download(ol_gpu *gpu, void *to, ol_address from, size_t size) {
  return OL_OPENCL(clEnqueueReadBuffer, gpu->queue, from.memory, /*blocking_read=*/CL_TRUE,
                   from.offset, size, to, 0, NULL, NULL);
}

static ol_status wait_for_all(ol_gpu *gpu) {
  return OL_OPENCL(clFinish, gpu->queue);
}

/* ---- Kernels ---- */

static ol_status build(const ol_gpu *gpu, cl_program program) {
  ol_status status =
      OL_OPENCL(clBuildProgram, program, 1, &gpu->device, gpu->build_options, NULL, NULL);
  size_t size = 0;
  if (status) clGetProgramBuildInfo(program, gpu->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
  char *log = size > 1 ? ol_alloc(size, 1) : NULL;
  if (log && !clGetProgramBuildInfo(program, gpu->device, CL_PROGRAM_BUILD_LOG, size, log, NULL))
    status = ol_add_context(status, "%s", log);
  ol_free(log);
  return status;
}

static ol_status write_binary(cl_program program, ol_sink *sink) {
  size_t size;
  OL_TRY(OL_OPENCL(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
  unsigned char *binary = ol_alloc(size, 1);
  if (!binary) return ol_out_of_memory();
  ol_status status = OL_OPENCL(clGetProgramInfo, program, CL_PROGRAM_BINARIES, sizeof binary,
                               (void *)&binary, NULL);
  if (!status) ol_sink_write(sink, binary, size);
  ol_free(binary);
  return status;
}

static ol_status compile(ol_gpu *gpu, const char *source, ol_sink *binary) {
  cl_int code;
  cl_program program = clCreateProgramWithSource(gpu->context, 1, &source, NULL, &code);
  OL_TRY(ol_check_opencl(code, "clCreateProgramWithSource"));
  ol_status status = build(gpu, program);
  if (!status) status = write_binary(program, binary);
  clReleaseProgram(program);
  return status;
}

static ol_status load(ol_gpu *gpu, ol_bytes binary, ol_module **module) {
  cl_int code;
  const unsigned char *bytes = binary.data;
  cl_program program =
      clCreateProgramWithBinary(gpu->context, 1, &gpu->device, &binary.size, &bytes, NULL, &code);
  OL_TRY(ol_check_opencl(code, "clCreateProgramWithBinary"));
  ol_status status = build(gpu, program);
  if (status) clReleaseProgram(program);
  *module = status ? NULL : (ol_module *)program;
  return status;
}

static void unload(ol_gpu *gpu, ol_module *module) {
  clReleaseProgram((cl_program)module);
}

/* A launch would only say that resources ran out. */
static ol_status check_group_fits(const ol_gpu *gpu, cl_kernel kernel, const char *name) {
  size_t largest;
  OL_TRY(OL_OPENCL(clGetKernelWorkGroupInfo, kernel, gpu->device, CL_KERNEL_WORK_GROUP_SIZE,
                   sizeof largest, &largest, NULL));
  if (largest >= gpu->group_size) return NULL;
  return ol_error(ORLOP_DEVICE_ERROR,
                  "the kernel '%s' needs groups of %zu threads, but the device allows it %zu", name,
                  gpu->group_size, largest);
}

static ol_status find_kernel(ol_gpu *gpu, ol_module *module, const char *name, ol_kernel **kernel) {
  cl_int code;
  cl_kernel found = clCreateKernel((cl_program)module, name, &code);
  OL_TRY(ol_check_opencl(code, "clCreateKernel"));
  ol_status status = check_group_fits(gpu, found, name);
  if (status) clReleaseKernel(found);
  *kernel = status ? NULL : (ol_kernel *)found;
  return status;
}

static void release_kernel(ol_kernel *kernel) {
  clReleaseKernel((cl_kernel)kernel);
}

static ol_status launch(ol_gpu *gpu, ol_kernel *kernel, size_t groups, const ol_address *buffers,
                        ol_bytes params) {
  cl_kernel k = (cl_kernel)kernel;
  cl_ulong offsets[OL_KERNEL_BUFFERS];
  for (cl_uint i = 0; i < OL_KERNEL_BUFFERS; i++) {
    OL_TRY(OL_OPENCL(clSetKernelArg, k, i, sizeof(cl_mem), (const void *)&buffers[i].memory));
    offsets[i] = buffers[i].offset;
  }
  OL_TRY(OL_OPENCL(clSetKernelArg, k, OL_KERNEL_BUFFERS, sizeof offsets, offsets));
  OL_TRY(OL_OPENCL(clSetKernelArg, k, OL_KERNEL_BUFFERS + 1, params.size, params.data));
  size_t threads = groups * gpu->group_size;
  return OL_OPENCL(clEnqueueNDRangeKernel, gpu->queue, k, 1, NULL, &threads, &gpu->group_size, 0,
                   NULL, NULL);
}

/* ---- Products ---- */

static CLBlastTranspose transposition(ol_blas_matrix matrix) {
  return matrix.is_transposed ? CLBlastTransposeYes : CLBlastTransposeNo;
}

static size_t first_float(ol_address address) {
  return address.offset / sizeof(float);
}

static ol_status multiply(ol_gpu *gpu, const ol_blas_product *p, const ol_address *operands) {
  ol_address y = operands[0], a = operands[1], b = operands[2];
  float beta = p->accumulates ? 1 : 0;
  if (p->batch == 1) {
    return OL_OPENCL(CLBlastSgemm, CLBlastLayoutRowMajor, transposition(p->a), transposition(p->b),
                     p->m, p->n, p->k, p->scale, a.memory, first_float(a), p->a.row_stride,
                     b.memory, first_float(b), p->b.row_stride, beta, y.memory, first_float(y),
                     p->y.row_stride, &gpu->queue, NULL);
  }
  return OL_OPENCL(CLBlastSgemmStridedBatched, CLBlastLayoutRowMajor, transposition(p->a),
                   transposition(p->b), p->m, p->n, p->k, p->scale, a.memory, first_float(a),
                   p->a.row_stride, p->a.batch_stride, b.memory, first_float(b), p->b.row_stride,
                   p->b.batch_stride, beta, y.memory, first_float(y), p->y.row_stride,
                   p->y.batch_stride, p->batch, &gpu->queue, NULL);
}

const ol_gpu_driver ol_driver = {
    .count = ol_opencl_count,
    .open = ol_opencl_open,
    .close = ol_opencl_close,
    .allocate = allocate,
    .free = free_memory,
    .upload = upload,
    .download = download,
    .wait = wait_for_all,
    .compile = compile,
    .load = load,
    .unload = unload,
    .find_kernel = find_kernel,
    .release_kernel = release_kernel,
    .launch = launch,
    .multiply = multiply,
};
