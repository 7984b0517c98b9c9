/* An open device, with the kernels that it has compiled so far. */
#ifndef OL_GPU_CONTEXT_H
#define OL_GPU_CONTEXT_H

#include "base/map.h"
#include "gpu/driver.h"

struct ol_context {
  ol_gpu *gpu;
  ol_dialect dialect;
  ol_arena arena;
  ol_map modules, kernels; /* by the hashes of what they are made of */
  OL_LIST(ol_module *) loaded;
  OL_LIST(ol_kernel *) found;
};

/* Where a kernel comes from. */
typedef struct {
  const char *files; /* as for ol_assemble_source */
  const char *name;
  const char *written; /* NULL, or more source code, which follows the files */
} ol_kernel_source;

/* Compiles it on first use, unless its binary is on disk. It lives as long as the context. */
ol_status ol_find_kernel(ol_context *context, const ol_kernel_source *source, ol_kernel **kernel);

void ol_unload_kernels(ol_context *context);

#endif
