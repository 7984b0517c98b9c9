/* What differs between CUDA and OpenCL. A back end is the rest of this folder, linked with one
 * driver. Work is queued in order, and a driver is called by one thread at a time. */
#ifndef OL_GPU_DRIVER_H
#define OL_GPU_DRIVER_H

#include "base/hash.h"
#include "base/sink.h"
#include "runtime/device/backend.h"

typedef struct ol_gpu ol_gpu;
typedef struct ol_module ol_module;
typedef struct ol_kernel ol_kernel;
typedef struct ol_convolver ol_convolver;
typedef struct ol_recording ol_recording;

/* Each kernel takes this many buffers, some of them null, and a struct of kernels/params.h. */
#define OL_KERNEL_BUFFERS 9

#define OL_LARGEST_GROUP ((size_t)256)

/* How kernels are compiled for one device. */
typedef struct {
  const char *prelude; /* the name of its file in kernels/ */
  size_t group_size;   /* a power of two */
  ol_hash compiler;    /* of all that decides a binary besides its source */
} ol_dialect;

/* A row-major matrix, or with `is_transposed` the transpose of one, in a batch. */
typedef struct {
  bool is_transposed;
  size_t row_stride; /* as it is stored */
  size_t batch_stride;
} ol_blas_matrix;

/* y = scale * a * b, plus y if it `accumulates`. a is m x k. Every number fits an int. */
typedef struct {
  size_t m, n, k, batch;
  ol_blas_matrix y, a, b;
  float scale;
  bool accumulates;
} ol_blas_product;

typedef struct {
  /* As in ol_backend. */
  ol_status (*count)(size_t *devices);
  ol_status (*open)(const ol_context_options *options, ol_device_description *description,
                    ol_dialect *dialect, ol_gpu **gpu);
  void (*close)(ol_gpu *gpu); /* accepts what a failed `open` left */
  ol_status (*allocate)(ol_gpu *gpu, size_t size, void **memory);
  void (*free)(ol_gpu *gpu, void *memory);
  ol_status (*upload)(ol_gpu *gpu, ol_address to, const void *from, size_t size);
  ol_status (*download)(ol_gpu *gpu, void *to, ol_address from, size_t size);
  ol_status (*wait)(ol_gpu *gpu);

  ol_status (*compile)(ol_gpu *gpu, const char *source, ol_sink *binary);
  ol_status (*load)(ol_gpu *gpu, ol_bytes binary, ol_module **module);
  void (*unload)(ol_gpu *gpu, ol_module *module);
  ol_status (*find_kernel)(ol_gpu *gpu, ol_module *module, const char *name, ol_kernel **kernel);
  ol_status (*launch)(ol_gpu *gpu, ol_kernel *kernel, size_t groups, const ol_address *buffers,
                      ol_bytes params);

  /* `operands` are y, a and b. */
  ol_status (*multiply)(ol_gpu *gpu, const ol_blas_product *product, const ol_address *operands);

  /* The rest may be NULL. */

  void (*release_kernel)(ol_kernel *kernel);

  /* Around all calls but `count`, `open` and `close`. */
  ol_status (*enter)(ol_gpu *gpu);
  void (*leave)(ol_gpu *gpu);

  /* A library's convolution. *convolver stays NULL if it has none for this shape. The operands
   * are the command's first three, and then the scratch memory. */
  ol_status (*plan_conv)(ol_gpu *gpu, ol_command_kind pass, const ol_window_command *shape,
                         ol_convolver **convolver, size_t *scratch_size);
  ol_status (*convolve)(ol_gpu *gpu, const ol_convolver *convolver, bool accumulates,
                        const ol_address *operands);
  void (*discard_conv)(ol_convolver *convolver);

  /* Between the first two, work is recorded and not done. The second is called even after a
   * failure. */
  ol_status (*begin_recording)(ol_gpu *gpu);
  ol_status (*end_recording)(ol_gpu *gpu, ol_recording **recording);
  ol_status (*replay)(ol_gpu *gpu, ol_recording *recording);
  void (*discard_recording)(ol_recording *recording);
} ol_gpu_driver;

extern const ol_gpu_driver ol_driver;

#endif
