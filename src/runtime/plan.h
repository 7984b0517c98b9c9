/* A segment bound to concrete shapes: a flat list of steps over one arena. A plan is immutable, so
 * many runs can follow it at once. */
#ifndef OL_RUNTIME_PLAN_H
#define OL_RUNTIME_PLAN_H

#include "runtime/engine.h"
#include "runtime/layout.h"
#include "runtime/segment.h"

typedef enum { OL_IN_ARENA, OL_IN_TABLE, OL_FIXED } ol_home;

/* Bytes that one or more values occupy in turn. */
typedef struct {
  ol_home home;
  ol_lifetime life;          /* its size, and for OL_IN_ARENA its offset */
  size_t place;              /* OL_IN_TABLE: an input or output tensor of the run */
  bool is_internal;          /* likewise: as its port says */
  const void *fixed;         /* OL_FIXED: a constant, or what was computed while binding */
  size_t last_writer;        /* an index of the steps */
  size_t id;                 /* below the plan's `block_count` */
  const ol_tensor *constant; /* OL_FIXED: the tensor that it is, if any */
  bool is_from_device;       /* its last writer so far is a step on the device */
} ol_block;

/* Makes a node's random numbers its own. It comes from the model, so that rewrites do not change
 * which numbers are drawn. */
static inline uint64_t ol_salt_of(const ol_node *node) {
  return node->origin && node->origin->out[0] ? ol_mix(node->origin->out[0]->id + 1) : 0;
}

typedef struct {
  const ol_node *node;
  ol_run_fn *run;
  const void *args;
  ol_block **operands; /* the node's inputs and then its outputs; NULL where there are no bytes */
  size_t scratch_size;
  uint64_t salt;
  bool flushes_denormals;
  const ol_activity *activity; /* in the engine's profile, if it has one */

  /* The same work for the engine's device. None for a step that stays on the CPU. */
  const ol_command *commands;
  size_t command_count;
} ol_step;

typedef struct {
  ol_type type;

  /* Both are NULL if only its type is needed. */
  const ol_block *block;   /* the steps write it in place */
  const ol_block *copy_of; /* or else */
} ol_result;

typedef struct {
  ol_cached cached;
  ol_arena memory;
  OL_LIST(ol_step) steps;
  ol_result *results; /* for each of the segment's outputs */
  size_t arena_size, scratch_size;
  size_t block_count;
  bool uses_device;
  _Atomic(ol_cached *) device_plan; /* made by the first run that needs it */
} ol_plan;

/* Finds or makes the plan for the segment's inputs in `table`. Release it with ol_cached_release.
 */
ol_status ol_plan_for(ol_segment *segment, const ol_engine *engine, ol_tensor *const *table,
                      ol_plan **plan);

#endif
