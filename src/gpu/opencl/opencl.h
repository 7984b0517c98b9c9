/* What the files of the OpenCL driver share. It needs OpenCL 1.2. */
#ifndef OL_GPU_OPENCL_OPENCL_H
#define OL_GPU_OPENCL_OPENCL_H

#include <CL/cl.h>

#include "gpu/driver.h"

struct ol_gpu {
  cl_device_id device;
  cl_context context; /* the process's one for that device */
  cl_command_queue queue;
  size_t group_size;
  cl_ulong largest_allocation;
  const char *build_options;
};

/* NULL for CL_SUCCESS. `call` is the function that gave the code. */
ol_status ol_check_opencl(cl_int code, const char *call);

#define OL_OPENCL(function, ...) ol_check_opencl(function(__VA_ARGS__), #function)

/* devices.c */
ol_status ol_opencl_count(size_t *devices);
ol_status ol_opencl_open(const ol_context_options *options, ol_device_description *description,
                         ol_dialect *dialect, ol_gpu **gpu);
void ol_opencl_close(ol_gpu *gpu);

#endif
