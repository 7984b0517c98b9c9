/* Following a plan on the CPU. */
#ifndef OL_RUNTIME_EXECUTE_H
#define OL_RUNTIME_EXECUTE_H

#include "runtime/plan.h"

/* Runs the plan, and leaves the segment's outputs in `table`. A tensor that is there already is
 * written in place. */
ol_status ol_execute(const ol_plan *plan, const ol_segment *segment, ol_engine *engine,
                     ol_tensor **table, uint64_t seed);

/* The same in parts, for a run that shares the plan with a device. */

/* The host's memory for one run. */
typedef struct {
  const ol_plan *plan;
  const ol_segment *segment;
  ol_engine *engine;
  ol_tensor **table;
  uint64_t seed;

  ol_workspace *workspace; /* holds the current step's pointers, its scratch, and then the arena */
  void **pointers;
  char *scratch, *arena;
} ol_frame;

/* For a frame that is set up to its `seed`. Creates the results that the table lacks. Unless it
 * `has_steps` to run, it gets no arena. End it even if this fails. */
ol_status ol_frame_begin(ol_frame *f, bool has_steps);
void ol_frame_end(ol_frame *f);

void *ol_frame_address(const ol_frame *f, const ol_block *block);

/* Steps [first, end). */
ol_status ol_frame_run(const ol_frame *f, size_t first, size_t end);

/* For an output of the segment that is a `copy_of` a block. */
ol_status ol_frame_copy_result(const ol_frame *f, size_t output);

#endif
