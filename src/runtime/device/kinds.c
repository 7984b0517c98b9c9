#include "runtime/device/kinds.h"

#include <stdlib.h>
#include <string.h>

#include "base/library.h"
#include "base/path.h"
#include "base/system.h"
#include "base/text.h"

static const ol_device_kind kinds[] = {
    {.name = "cuda",
     .title = "CUDA",
     .provider = "CUDAExecutionProvider",
     .file = "liborlop_cuda.so",
     .driver = "libcuda.so.1",
     .driver_advice = "install NVIDIA's driver",
     .build_advice = "build Orlop where the CUDA toolkit and cuDNN are installed"},
    {.name = "opencl",
     .title = "OpenCL",
     .provider = "OpenCLExecutionProvider",
     .file = "liborlop_opencl.so",
     .driver = "libOpenCL.so.1",
     .driver_advice = "install the device's OpenCL driver and the ICD loader",
     .build_advice = "build Orlop where CLBlast is installed (on Debian, libclblast-dev)"},
};

const ol_device_kind *ol_device_kind_at(size_t index) {
  return index < OL_COUNT(kinds) ? &kinds[index] : NULL;
}

static bool parse_index(const char *suffix, size_t *index) {
  const size_t most_digits = 6;
  *index = 0;
  if (!*suffix) return true;
  size_t digits = strspn(suffix + 1, "0123456789");
  if (*suffix != ':' || digits == 0 || digits > most_digits || suffix[1 + digits]) return false;
  *index = (size_t)strtoul(suffix + 1, NULL, 10);
  return true;
}

ol_status ol_parse_device_name(const char *name, const ol_device_kind **kind, size_t *index) {
  for (*kind = kinds; *kind < kinds + OL_COUNT(kinds); ++*kind) {
    const char *suffix = ol_after_prefix(name, (*kind)->name);
    if (suffix && parse_index(suffix, index)) return NULL;
  }
  return ol_error(ORLOP_INVALID_ARGUMENT,
                  "'%s' names no device; give 'cuda' or 'opencl', or one by number, as in 'cuda:1'",
                  name);
}

/* Takes the status of a library that did not load. */
static ol_status missing(ol_status cause, const char *what, const char *advice) {
  if (cause->code == ORLOP_OUT_OF_MEMORY) return cause;
  ol_status status =
      ol_error(ORLOP_DEVICE_ERROR, "%s is missing (%s); %s", what, cause->message, advice);
  ol_status_free(cause);
  return status;
}

static ol_status check_driver(const ol_device_kind *kind) {
  ol_library *driver;
  ol_status status = ol_library_load_for_good(kind->driver, &driver);
  if (status) status = ol_add_context(status, "%s", kind->driver);
  return status ? missing(status, "the driver", kind->driver_advice) : NULL;
}

/* In the folder that ORLOP_BACKENDS names, or else in "orlop" beside this code, or beside it. */
static ol_status find_file(const ol_device_kind *kind, ol_arena *arena, const char **path) {
  const char *chosen = ol_environment("ORLOP_BACKENDS");
  const char *own = chosen ? NULL : ol_library_own_path(arena);
  const char *folder = chosen ? ol_arena_concat(arena, chosen, "/") : NULL;
  if (own) folder = ol_path_folder(arena, own);
  const char *below = folder && own ? ol_arena_concat(arena, folder, "orlop/") : folder;
  if (!below) return ol_out_of_memory();

  const char *const folders[] = {below, folder};
  for (size_t i = 0; i < OL_COUNT(folders); i++) {
    *path = ol_arena_concat(arena, folders[i], kind->file);
    if (!*path) return ol_out_of_memory();
    if (ol_path_exists(*path)) return NULL;
  }
  return ol_error(ORLOP_DEVICE_ERROR, "Orlop's back end %s is missing from %s; %s", kind->file,
                  below, kind->build_advice);
}

static ol_status load_file(const char *path, const ol_backend **backend) {
  ol_library *library;
  ol_status status = ol_library_load_for_good(path, &library);
  if (status) return missing(status, "a library", "install it, or add it to LD_LIBRARY_PATH");
  ol_backend_fn *entry = (ol_backend_fn *)ol_library_function(library, OL_BACKEND_SYMBOL);
  *backend = entry ? entry() : NULL;
  if (*backend && strcmp((*backend)->version, ORLOP_VERSION) == 0 &&
      (*backend)->command_size == sizeof(ol_command)) {
    return NULL;
  }
  return ol_error(ORLOP_DEVICE_ERROR, "'%s' is no back end of this build of Orlop", path);
}

ol_status ol_load_backend(const ol_device_kind *kind, const ol_backend **backend, size_t *devices) {
  ol_arena arena = {0};
  const char *path = NULL;
  ol_status status = check_driver(kind);
  if (!status) status = find_file(kind, &arena, &path);
  if (!status) status = load_file(path, backend);
  if (!status) status = (*backend)->count(devices);
  ol_arena_release(&arena);
  return OL_ANNOTATE(status, "%s cannot be used", kind->title);
}
