/* The driver API's modules and launches. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "stand_in.h"

struct CUmod_st {
  object base;
  void *library;
};

struct CUfunc_st {
  CUmodule module;
  const kernel_entry *entry;
};

/* Machine code serves later devices of its own major version, and PTX all later ones. */
static bool suits_device(const image_header *image) {
  int device = device_architecture();
  return image->architecture <= device &&
         (image->is_ptx || image->architecture / 10 == device / 10);
}

CUresult cuModuleLoadData(CUmodule *module, const void *data) {
  CALL(CUDA_ERROR_OUT_OF_MEMORY);
  require_context();
  require_no_capture();
  const image_header *image = data;
  if (!suits_device(image)) return CUDA_ERROR_NO_BINARY_FOR_GPU;

  char path[] = TEMPORARY_PATH;
  int file = mkstemp(path);
  REQUIRE(file >= 0);
  REQUIRE(write(file, image + 1, image->library_size) == (ssize_t)image->library_size);
  close(file);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  unlink(path);
  if (!library) broken("%s", dlerror());
  *module = create("module", sizeof **module);
  (*module)->library = library;
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  CALL(CUDA_ERROR_UNKNOWN);
  require_context();
  require_no_capture();
  destroy(module, "module");
  dlclose(module->library);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  CALL(CUDA_ERROR_OUT_OF_MEMORY);
  require_context();
  require_no_capture();
  require_live(module, "module");
  char symbol[128];
  snprintf(symbol, sizeof symbol, "entry_%s", name);
  const kernel_entry *entry = dlsym(module->library, symbol);
  if (!entry) return CUDA_ERROR_NOT_FOUND;
  *function = zeroed(sizeof **function);
  **function = (struct CUfunc_st){module, entry};
  return CUDA_SUCCESS;
}

enum { MOST_BUFFERS = 16, MOST_PARAM_BYTES = 4096 };

typedef struct {
  CUfunction function;
  unsigned blocks, threads;
  void *buffers[MOST_BUFFERS];
  _Alignas(max_align_t) char params[MOST_PARAM_BYTES]; /* only those in use are kept */
} launch;

static void do_launch(const void *arguments) {
  const launch *l = arguments;
  require_live(l->function->module, "module");
  void *buffers[MOST_BUFFERS];
  for (size_t i = 0; i < MOST_BUFFERS; i++)
    buffers[i] = l->buffers[i] ? reach(l->buffers[i], 1, 1) : NULL;
  run_grid(l->function->entry, l->blocks, l->threads, buffers, l->params);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_size,
                        CUstream stream, void **arguments, void **extra) {
  CALL(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  require_live(function->module, "module");
  REQUIRE(grid_x >= 1 && grid_x < 1U << 31 && grid_y == 1 && grid_z == 1);
  REQUIRE(block_x >= 1 && block_x <= MOST_THREADS && block_y == 1 && block_z == 1);
  REQUIRE(shared_size == 0 && arguments && !extra);

  const kernel_entry *entry = function->entry;
  launch l = {function, grid_x, block_x};
  REQUIRE(entry->buffers_size <= sizeof l.buffers);
  REQUIRE(entry->buffers_size + entry->params_size <= MOST_PARAM_BYTES);
  memcpy(l.buffers, arguments[0], entry->buffers_size);
  memcpy(l.params, arguments[1], entry->params_size);
  return enqueue(stream, do_launch, &l, offsetof(launch, params) + entry->params_size)
             ? CUDA_SUCCESS
             : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}
