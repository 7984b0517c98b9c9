#include "gpu/cuda/compiler.h"

#include <dlfcn.h>
#include <limits.h>
#include <nvrtc.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

/* As on the CPU, multiplies and adds fuse only where the source says so. */
#define ARITHMETIC_OPTION "--fmad=false"

static ol_status check(nvrtcResult result, const char *call) {
  if (result == NVRTC_SUCCESS) return NULL;
  return ol_error(result == NVRTC_ERROR_OUT_OF_MEMORY ? ORLOP_OUT_OF_MEMORY : ORLOP_DEVICE_ERROR,
                  "%s failed with %s", call, nvrtcGetErrorString(result));
}

#define NVRTC(function, ...) check(function(__VA_ARGS__), #function)

/* The newest architecture that NVRTC knows, up to the device's. */
static ol_status find_target(int architecture, int *target) {
  int count;
  OL_TRY(NVRTC(nvrtcGetNumSupportedArchs, &count));
  int *known = ol_alloc((size_t)count, sizeof *known);
  if (!known) return ol_out_of_memory();
  ol_status status = NVRTC(nvrtcGetSupportedArchs, known);
  *target = 0;
  for (int i = 0; !status && i < count; i++) {
    if (known[i] <= architecture) *target = OL_MAX(*target, known[i]);
  }
  ol_free(known);
  if (status || *target) return status;
  return ol_error(ORLOP_DEVICE_ERROR,
                  "the device's compute capability, %d.%d, is too old for this NVRTC; build Orlop "
                  "with an earlier CUDA toolkit",
                  architecture / 10, architecture % 10);
}

/* NVRTC opens its built-in functions by name, and does not look in its own folder. That fails for a
 * toolkit that only our run path leads to, unless they are loaded already. */
static void load_builtins(int major, int minor) {
  Dl_info nvrtc;
  const char *slash = dladdr((void *)nvrtcVersion, &nvrtc) ? strrchr(nvrtc.dli_fname, '/') : NULL;
  if (!slash) return;
  char path[PATH_MAX];
  (void)snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d",
                 (int)(slash - nvrtc.dli_fname), nvrtc.dli_fname, major, minor);
  (void)dlopen(path, RTLD_LAZY | RTLD_LOCAL); /* otherwise NVRTC finds them, or says so */
}

ol_status ol_nvrtc_dialect(int architecture, ol_dialect *dialect) {
  int major, minor, target;
  OL_TRY(NVRTC(nvrtcVersion, &major, &minor));
  OL_TRY(find_target(architecture, &target));
  load_builtins(major, minor);
  *dialect = (ol_dialect){"cuda.cl", OL_LARGEST_GROUP};
  const int facts[] = {major, minor, architecture, target};
  ol_hash_bytes(&dialect->compiler, facts, sizeof facts);
  ol_hash_string(&dialect->compiler, ARITHMETIC_OPTION);
  return NULL;
}

static ol_status with_log(ol_status status, nvrtcProgram program) {
  size_t size = 0;
  char *log =
      nvrtcGetProgramLogSize(program, &size) == NVRTC_SUCCESS ? ol_alloc(size + 1, 1) : NULL;
  if (log && nvrtcGetProgramLog(program, log) == NVRTC_SUCCESS)
    status = ol_add_context(status, "%s", log);
  ol_free(log);
  return status;
}

/* The size of PTX includes the zero that ends it, which loading it needs. */
static ol_status write_binary(nvrtcProgram program, bool is_machine_code, ol_sink *sink) {
  size_t size;
  OL_TRY(is_machine_code ? NVRTC(nvrtcGetCUBINSize, program, &size)
                         : NVRTC(nvrtcGetPTXSize, program, &size));
  char *binary = ol_alloc(size, 1);
  if (!binary) return ol_out_of_memory();
  ol_status status =
      is_machine_code ? NVRTC(nvrtcGetCUBIN, program, binary) : NVRTC(nvrtcGetPTX, program, binary);
  if (!status) ol_sink_write(sink, binary, size);
  ol_free(binary);
  return status;
}

ol_status ol_nvrtc_compile(int architecture, const char *source, ol_sink *binary) {
  int target;
  OL_TRY(find_target(architecture, &target));
  bool is_machine_code = target == architecture;
  char option[48];
  (void)snprintf(option, sizeof option, "--gpu-architecture=%s_%d",
                 is_machine_code ? "sm" : "compute", target);

  nvrtcProgram program;
  OL_TRY(NVRTC(nvrtcCreateProgram, &program, source, "orlop.cu", 0, NULL, NULL));
  const char *const options[] = {option, ARITHMETIC_OPTION};
  ol_status status = NVRTC(nvrtcCompileProgram, program, (int)OL_COUNT(options), options);
  status = status ? with_log(status, program) : write_binary(program, is_machine_code, binary);
  nvrtcDestroyProgram(&program);
  return status;
}
