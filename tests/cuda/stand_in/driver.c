/* The driver API's devices and contexts. All the devices share one context and one memory. */
#include <stdio.h>

#include "stand_in.h"

struct CUctx_st {
  long references;
};

static struct CUctx_st primary;
static bool is_initialized;
static _Thread_local long pushed;

static int device_count(void) {
  return (int)setting("STAND_IN_DEVICES", 1);
}

static void require_device(CUdevice device) {
  REQUIRE(is_initialized);
  REQUIRE(device >= 0 && device < device_count());
}

void require_context(void) {
  if (!pushed || !primary.references) broken("no context is current in this thread");
}

CUresult cuInit(unsigned flags) {
  CALL(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
  REQUIRE(flags == 0);
  is_initialized = device_count() > 0;
  return is_initialized ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

/* The real cuDNN asks this too, in the middle of other calls, so it takes no lock. */
CUresult cuDriverGetVersion(int *version) {
  *version = (int)setting("STAND_IN_DRIVER_VERSION", CUDA_VERSION);
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
  *name = error == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : NULL;
  return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count) {
  CALL(CUDA_ERROR_UNKNOWN);
  REQUIRE(is_initialized);
  *count = device_count();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  CALL(CUDA_ERROR_UNKNOWN);
  require_device(ordinal);
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  CALL(CUDA_ERROR_UNKNOWN);
  require_device(device);
  bool is_major = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
  REQUIRE(is_major || attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  *value = is_major ? device_architecture() / 10 : device_architecture() % 10;
  return CUDA_SUCCESS;
}

int device_architecture(void) {
  return (int)setting("STAND_IN_ARCHITECTURE", 90);
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  CALL(CUDA_ERROR_UNKNOWN);
  require_device(device);
  snprintf(name, (size_t)length, "Stand-in %d (not a GPU)", device);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  CALL(CUDA_ERROR_OUT_OF_MEMORY);
  require_device(device);
  primary.references++;
  hold(1);
  *context = &primary;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  CALL(CUDA_ERROR_UNKNOWN);
  require_device(device);
  REQUIRE(primary.references > 0 && !pushed);
  primary.references--;
  hold(-1);
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  CALL(CUDA_ERROR_DEINITIALIZED);
  REQUIRE(context == &primary && primary.references > 0);
  pushed++;
  hold(1);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  CALL(CUDA_ERROR_UNKNOWN);
  require_context();
  require_no_capture();
  pushed--;
  hold(-1);
  *context = &primary;
  return CUDA_SUCCESS;
}
