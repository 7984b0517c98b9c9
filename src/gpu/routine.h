/* A list of launches. One that runs twice at the same addresses is recorded, if the driver can do
 * that, and from then on replayed by one call. */
#ifndef OL_GPU_ROUTINE_H
#define OL_GPU_ROUTINE_H

#include "base/arena.h"
#include "gpu/driver.h"

/* Memory that a launch reads or writes. */
typedef struct {
  size_t region, offset;
} ol_ref;

typedef enum { OL_LAUNCH_KERNEL, OL_LAUNCH_PRODUCT, OL_LAUNCH_CONV } ol_launch_kind;

typedef struct {
  ol_launch_kind kind;
  ol_ref buffers[OL_KERNEL_BUFFERS];
  union {
    struct {
      ol_kernel *kernel;
      size_t groups;
      ol_bytes params;
    };
    ol_blas_product product;
    struct {
      ol_convolver *convolver; /* owned */
      bool accumulates;
    };
  };
} ol_launch;

/* Enough for the two stores that gradients alternate between, or for a few adapters. */
#define OL_KEPT_RECORDINGS 4

typedef struct {
  ol_hash addresses;
  uint64_t last_run;       /* 0 if it is unused */
  ol_recording *recording; /* NULL until the second run */
} ol_seen_run;

struct ol_routine {
  ol_arena memory;
  OL_LIST(ol_launch) launches;
  size_t region_count;

  uint64_t runs;
  ol_seen_run seen[OL_KEPT_RECORDINGS];
  bool cannot_record;
};

ol_status ol_routine_run(ol_gpu *gpu, ol_routine *routine, const ol_address *regions);
void ol_routine_destroy(ol_routine *routine);

#endif
