#include "gpu/lower/lowering.h"

#include <assert.h>
#include <string.h>

#define ARE_EQUAL(a, b) ((int)(a) == (int)(b))

static_assert(ARE_EQUAL(WALK_AXES, OL_WALK_AXES) && ARE_EQUAL(WALK_OPERANDS, 1 + OL_MAP_INPUTS) &&
                  ARE_EQUAL(WINDOW_AXES, OL_WINDOW_AXES) &&
                  ARE_EQUAL(MAP_CONSTANTS, (OL_MAP_STEPS * OL_STEP_CONSTANTS)) &&
                  ARE_EQUAL(OL_KERNEL_BUFFERS, OL_COMMAND_OPERANDS),
              "the kernels' arrays must fit the commands'");
static_assert(ARE_EQUAL(ACTIVATE_HARD_SWISH, OL_HARD_SWISH) && ARE_EQUAL(POOL_SUM, OL_POOL_SUM) &&
                  ARE_EQUAL(REDUCE_PRODUCT, OL_REDUCE_PRODUCT) && ARE_EQUAL(LOSS_HUBER, OL_HUBER) &&
                  ARE_EQUAL(TYPE_INT64, ORLOP_INT64) && ARE_EQUAL(TYPE_UINT32, ORLOP_UINT32),
              "the kernels must number these as the commands do");

/* Libraries are fastest on memory that is aligned to this. */
#define SCRATCH_ALIGNMENT ((size_t)256)

/* Enough to keep the largest devices' memory busy. */
#define MOST_LOOPING_THREADS ((size_t)1 << 20)

/* So many neighbouring threads read one line of memory together. */
#define THREADS_ACROSS ((size_t)32)

#define FEWEST_PER_LANE ((size_t)4)
#define MOST_PER_LANE ((size_t)32)

ol_refs ol_refs_of(const ol_command *command) {
  ol_refs refs;
  for (size_t i = 0; i < OL_COMMAND_OPERANDS; i++) refs.at[i] = ol_ref_to(command, i);
  return refs;
}

ol_ref ol_ref_after(ol_ref ref, size_t floats) {
  if (ref.region != OL_NO_REGION) ref.offset += floats * sizeof(float);
  return ref;
}

ol_ref ol_scratch(ol_lowering *l, size_t size) {
  if (size == 0) return OL_NO_REF;
  ol_ref ref = {OL_SCRATCH_REGION, l->scratch_used};
  l->scratch_used += ol_round_up(size, SCRATCH_ALIGNMENT);
  l->scratch_size = OL_MAX(l->scratch_size, l->scratch_used);
  return ref;
}

void ol_lowering_fail(ol_lowering *l, ol_status status) {
  if (l->status) {
    ol_status_free(status);
  } else {
    l->status = status;
  }
}

bool ol_add_launch(ol_lowering *l, ol_launch launch, ol_refs buffers) {
  if (l->status) return false;
  ol_routine *routine = l->routine;
  memcpy(launch.buffers, buffers.at, sizeof buffers.at);
  for (size_t i = 0; i < OL_KERNEL_BUFFERS; i++)
    routine->region_count = OL_MAX(routine->region_count, buffers.at[i].region + 1);
  if (!OL_PUSH(&routine->memory, routine->launches, launch)) l->status = ol_out_of_memory();
  return !l->status;
}

void ol_launch_kernel(ol_lowering *l, const ol_kernel_source *kernel, size_t threads,
                      ol_bytes params, ol_refs buffers) {
  if (l->status) return;
  ol_launch launch = {OL_LAUNCH_KERNEL,
                      .groups = ol_ceil_div(threads, l->context->dialect.group_size)};
  launch.params =
      (ol_bytes){ol_arena_copy(&l->routine->memory, params.data, params.size, 1), params.size};
  l->status =
      launch.params.data ? ol_find_kernel(l->context, kernel, &launch.kernel) : ol_out_of_memory();
  ol_add_launch(l, launch, buffers);
}

size_t ol_threads_for_elements(size_t count) {
  return OL_MIN(ol_ceil_div(count, FEWEST_PER_LANE), MOST_LOOPING_THREADS);
}

static size_t most_lanes(const ol_lowering *l, bool across) {
  size_t group_size = l->context->dialect.group_size;
  return across ? OL_MAX(group_size / THREADS_ACROSS, 1) : group_size;
}

team_params ol_teams(const ol_lowering *l, size_t items, size_t length, bool across) {
  size_t lanes = 1;
  while (lanes < most_lanes(l, across) && lanes * FEWEST_PER_LANE < length) lanes *= 2;
  return (team_params){(uint32_t)items, (uint32_t)lanes, across};
}

size_t ol_team_chunk(const ol_lowering *l, bool across) {
  return most_lanes(l, across) * MOST_PER_LANE;
}

walk_params ol_walk_params(const ol_walk *walk, int rank) {
  walk_params params = {(uint32_t)rank};
  for (int axis = 0; axis < rank; axis++) {
    params.sizes[rank - 1 - axis] = (uint32_t)walk->axes[axis].size;
    for (size_t i = 0; i < WALK_OPERANDS; i++)
      params.strides[rank - 1 - axis][i] = (int32_t)walk->axes[axis].strides[i];
  }
  return params;
}

finish_params ol_finish_params(const ol_command *command) {
  const ol_epilogue_params *e = &command->epilogue;
  return (finish_params){.count = (uint32_t)command->operands[0].count,
                         .columns = (uint32_t)command->operands[OL_FIRST_EPILOGUE_OPERAND].count,
                         .activation = e->activation,
                         .low = e->bounds.min,
                         .high = e->bounds.max,
                         .gate_low = e->gate_bounds.min,
                         .gate_high = e->gate_bounds.max};
}
