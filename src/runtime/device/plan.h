/* A plan as a device follows it: stretches of steps that run on one side, and where each block lies
 * on the device. The device's arena has the layout of the host's, so one memory plan serves both.
 * Immutable once it is made. */
#ifndef OL_RUNTIME_DEVICE_PLAN_H
#define OL_RUNTIME_DEVICE_PLAN_H

#include "runtime/device/residents.h"
#include "runtime/plan.h"

enum { OL_ARENA_REGION = OL_FIRST_FREE_REGION, OL_LITERAL_REGION, OL_FIRST_BLOCK_REGION };

typedef struct {
  const ol_block *block;
  const ol_value *value; /* that it holds at the time */
} ol_block_use;

typedef struct {
  size_t first, end;   /* among the plan's steps */
  ol_routine *routine; /* NULL on the CPU */
  bool can_fault;
  OL_LIST(ol_block_use) reads; /* what it needs from before, other than OL_FIXED blocks */
  OL_LIST(const ol_block *) writes;
} ol_stretch;

/* OL_NO_REGION for a block that is never on the device. */
typedef struct {
  size_t region, offset;
} ol_location;

typedef struct {
  ol_cached cached;
  ol_device *device; /* a reference */
  ol_arena memory;
  OL_LIST(ol_stretch) stretches;
  bool has_host_steps, needs_seed, can_fault;
  size_t scratch_size;

  ol_location *locations;             /* by the blocks' ids */
  OL_LIST(const ol_block *) in_table; /* those of the run's tensors that have regions */
  OL_LIST(ol_address) regions;        /* with the addresses of the constants */
  OL_LIST(ol_resident *) residents;
  ol_allocation *literals; /* the small constants, side by side */
} ol_device_plan;

/* Borrowed from the plan. The first call compiles its kernels and uploads its constants. */
ol_status ol_device_plan_for(ol_plan *plan, const ol_segment *segment, const ol_engine *engine,
                             const ol_device_plan **device_plan);

#endif
