/* Finding and opening OpenCL devices. */
#include <CL/cl_ext.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/signals.h"
#include "base/system.h"
#include "gpu/opencl/opencl.h"

#define MOST_PLATFORMS 16
#define MOST_DEVICES 64

/* Integrated and mobile GPUs allow fewer threads to a kernel than they say that they have. */
#define SMALL_GROUP ((size_t)64)

#define BUILD_OPTIONS "-cl-std=CL1.2 -w"

/* Found once. CLBlast keeps what it compiles for each context, so those last too. */
static struct {
  ol_mutex mutex;
  cl_uint count;
  cl_device_id ids[MOST_DEVICES];
  cl_context contexts[MOST_DEVICES];
} known = {OL_MUTEX_INITIALIZER};

static bool has(cl_device_id device, cl_device_info feature) {
  cl_bool answer = CL_FALSE;
  return clGetDeviceInfo(device, feature, sizeof answer, &answer, NULL) == CL_SUCCESS && answer;
}

static void add_devices(cl_platform_id platform, cl_device_type types) {
  cl_device_id ids[MOST_DEVICES];
  cl_uint count = 0;
  if (clGetDeviceIDs(platform, types, MOST_DEVICES, ids, &count) != CL_SUCCESS) return;
  for (cl_uint i = 0; i < OL_MIN(count, MOST_DEVICES) && known.count < MOST_DEVICES; i++) {
    if (has(ids[i], CL_DEVICE_AVAILABLE) && has(ids[i], CL_DEVICE_COMPILER_AVAILABLE) &&
        has(ids[i], CL_DEVICE_ENDIAN_LITTLE)) {
      known.ids[known.count++] = ids[i];
    }
  }
}

/* GPUs come first. */
static ol_status find_devices(void) {
  static const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR,
                                         CL_DEVICE_TYPE_CPU};
  cl_platform_id platforms[MOST_PLATFORMS];
  cl_uint count = 0;
  cl_int code = clGetPlatformIDs(MOST_PLATFORMS, platforms, &count);
  if (code != CL_PLATFORM_NOT_FOUND_KHR) OL_TRY(ol_check_opencl(code, "clGetPlatformIDs"));
  if (count == 0) {
    return ol_error(ORLOP_DEVICE_ERROR,
                    "the driver is missing (no OpenCL platform is installed); install the device's "
                    "OpenCL driver");
  }
  for (size_t t = 0; t < OL_COUNT(types); t++) {
    for (cl_uint i = 0; i < OL_MIN(count, MOST_PLATFORMS); i++) add_devices(platforms[i], types[t]);
  }
  if (known.count) return NULL;
  return ol_error(ORLOP_DEVICE_ERROR,
                  "a device is missing: the drivers have none that can compile");
}

/* PoCL and its compiler take over signals as they start, after which a program's own division by
 * zero would go unnoticed. */
static ol_status find_devices_quietly(void) {
  ol_signal_handlers handlers;
  ol_save_signal_handlers(&handlers);
  ol_status status = find_devices();
  ol_restore_signal_handlers(&handlers);
  return status;
}

ol_status ol_opencl_count(size_t *devices) {
  ol_lock(&known.mutex);
  ol_status status = known.count ? NULL : find_devices_quietly();
  *devices = known.count;
  ol_unlock(&known.mutex);
  return status;
}

static ol_status find_context(size_t index, ol_gpu *gpu) {
  cl_int code = CL_SUCCESS;
  ol_lock(&known.mutex);
  gpu->device = known.ids[index];
  if (!known.contexts[index])
    known.contexts[index] = clCreateContext(NULL, 1, &gpu->device, NULL, NULL, &code);
  gpu->context = known.contexts[index];
  ol_unlock(&known.mutex);
  return ol_check_opencl(code, "clCreateContext");
}

static ol_status describe(const ol_gpu *gpu, ol_device_description *description,
                          ol_hash *compiler) {
  static const cl_device_info facts[] = {CL_DEVICE_VENDOR, CL_DEVICE_VERSION, CL_DRIVER_VERSION,
                                         CL_DEVICE_NAME};
  char text[1024] = "";
  for (size_t i = 0; i < OL_COUNT(facts); i++) {
    OL_TRY(OL_OPENCL(clGetDeviceInfo, gpu->device, facts[i], sizeof text, text, NULL));
    ol_hash_string(compiler, text);
  }
  int room = sizeof description->text - 1;
  (void)snprintf(description->text, sizeof description->text, "%.*s", room, text);
  return NULL;
}

static ol_status read_limits(ol_gpu *gpu) {
  size_t largest;
  OL_TRY(OL_OPENCL(clGetDeviceInfo, gpu->device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof largest,
                   &largest, NULL));
  gpu->group_size =
      has(gpu->device, CL_DEVICE_HOST_UNIFIED_MEMORY) ? SMALL_GROUP : OL_LARGEST_GROUP;
  while (gpu->group_size > 1 && gpu->group_size > largest) gpu->group_size /= 2;
  return OL_OPENCL(clGetDeviceInfo, gpu->device, CL_DEVICE_MAX_MEM_ALLOC_SIZE,
                   sizeof gpu->largest_allocation, &gpu->largest_allocation, NULL);
}

/* Otherwise a quotient that should be whole may be just below that, which Floor would show. */
static const char *build_options_for(cl_device_id device) {
  cl_device_fp_config floats = 0;
  clGetDeviceInfo(device, CL_DEVICE_SINGLE_FP_CONFIG, sizeof floats, &floats, NULL);
  if (!(floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)) return BUILD_OPTIONS;
  return BUILD_OPTIONS " -cl-fp32-correctly-rounded-divide-sqrt";
}

ol_status ol_opencl_open(const ol_context_options *options, ol_device_description *description,
                         ol_dialect *dialect, ol_gpu **gpu) {
  ol_gpu *g = *gpu = ol_alloc(1, sizeof **gpu);
  if (!g) return ol_out_of_memory();
  OL_TRY(find_context(options->index, g));
  OL_TRY(read_limits(g));
  *dialect = (ol_dialect){"opencl.cl", g->group_size};
  g->build_options = build_options_for(g->device);
  ol_hash_string(&dialect->compiler, g->build_options);
  OL_TRY(describe(g, description, &dialect->compiler));
  cl_int code;
  g->queue = clCreateCommandQueue(g->context, g->device, 0, &code);
  return ol_check_opencl(code, "clCreateCommandQueue");
}

void ol_opencl_close(ol_gpu *gpu) {
  if (gpu->queue) clReleaseCommandQueue(gpu->queue);
  ol_free(gpu);
}
