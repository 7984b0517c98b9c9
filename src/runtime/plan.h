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
  ol_lifetime life;   /* its size, and for OL_IN_ARENA its offset */
  size_t place;       /* OL_IN_TABLE: an input or output tensor of the run */
  const void *fixed;  /* OL_FIXED: a constant, or what was computed while binding */
  size_t last_writer; /* an index of the steps */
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
} ol_step;

typedef struct {
  ol_type type;
  const ol_block *copy_of; /* NULL if a step writes it in place, or only its type is needed */
} ol_result;

typedef struct {
  ol_cached cached;
  ol_arena memory;
  OL_LIST(ol_step) steps;
  ol_result *results; /* for each of the segment's outputs */
  size_t arena_size, scratch_size;
} ol_plan;

/* Finds or makes the plan for the segment's inputs in `table`. Release it with ol_cached_release.
 */
ol_status ol_plan_for(ol_segment *segment, const ol_engine *engine, ol_tensor *const *table,
                      ol_plan **plan);

/* Runs the plan, and leaves the segment's outputs in `table`. A tensor that is there already is
 * written in place. */
ol_status ol_execute(const ol_plan *plan, const ol_segment *segment, ol_engine *engine,
                     ol_tensor **table, uint64_t seed);

#endif
