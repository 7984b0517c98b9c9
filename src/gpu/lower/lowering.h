/* Turning commands into launches. A lowering keeps its first error, so its callers need no checks.
 */
#ifndef OL_GPU_LOWER_LOWERING_H
#define OL_GPU_LOWER_LOWERING_H

#include "gpu/context.h"
#include "gpu/kernels/params.h"
#include "gpu/routine.h"

/* Kernels index with 32 bits, and may add a group's or a chunk's size to an index. */
#define OL_MOST_ELEMENTS ((size_t)2000000000)

typedef struct {
  ol_context *context;
  ol_routine *routine;
  ol_status status;
  size_t scratch_used; /* by the current command */
  size_t scratch_size;
} ol_lowering;

typedef struct {
  ol_ref at[OL_KERNEL_BUFFERS];
} ol_refs;

#define OL_NO_REF ((ol_ref){OL_NO_REGION})
#define OL_REFS(...) ((ol_refs){{__VA_ARGS__}})

static inline ol_ref ol_ref_to(const ol_command *command, size_t operand) {
  return (ol_ref){command->operands[operand].region, command->operands[operand].offset};
}

/* All of a command's operands, in order. */
ol_refs ol_refs_of(const ol_command *command);

/* `floats` further on, unless it is absent. */
ol_ref ol_ref_after(ol_ref ref, size_t floats);

/* Memory that lasts for the current command. */
ol_ref ol_scratch(ol_lowering *l, size_t size);

void ol_lowering_fail(ol_lowering *l, ol_status status);

/* False if the lowering has failed. */
bool ol_add_launch(ol_lowering *l, ol_launch launch, ol_refs buffers);

/* Starts at least `threads` threads. */
void ol_launch_kernel(ol_lowering *l, const ol_kernel_source *kernel, size_t threads,
                      ol_bytes params, ol_refs buffers);

#define OL_LAUNCH(l, files, name, threads, params, buffers)      \
  ol_launch_kernel(l, &(ol_kernel_source){files, name}, threads, \
                   (ol_bytes){&(params), sizeof(params)}, buffers)

/* For a kernel that loops with FOR_EACH_ELEMENT. */
size_t ol_threads_for_elements(size_t count);

/* Teams for `items` that have `length` elements each. Those of one item lie side by side, or with
 * `across`, those of neighbouring items do. */
team_params ol_teams(const ol_lowering *l, size_t items, size_t length, bool across);

static inline size_t ol_threads_of(team_params teams) {
  return (size_t)teams.items * teams.lanes;
}

/* How many elements a team should take at most, so that there are enough teams. */
size_t ol_team_chunk(const ol_lowering *l, bool across);

/* The first `rank` axes of a walk. */
walk_params ol_walk_params(const ol_walk *walk, int rank);

/* For a command whose first operand is the result. */
finish_params ol_finish_params(const ol_command *command);

#endif
