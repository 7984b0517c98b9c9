/* Computing the constants that were too large to compute while building. */
#ifndef OL_PASSES_CONSTANTS_H
#define OL_PASSES_CONSTANTS_H

#include "graph/constant_cache.h"
#include "graph/op.h"

typedef OL_LIST(ol_hold *) ol_hold_list;

typedef struct {
  const ol_kernels *kernels;
  ol_pool *pool;
  ol_holder *holder;
  size_t budget;       /* for all that `holder` holds */
  ol_hold_list *holds; /* grows in the graph's arena; the caller releases them, even on failure */
  size_t memory_limit; /* 0 for none */
  ol_status (*check_going_on)(const void *context); /* is asked before each node */
  const void *context;
} ol_folding;

/* Afterwards every constant that a run reads has its elements, aligned if its reader needs that.
 * Results come from the constant cache or are added to it, and those that the budget has no room
 * for are left to each run. What lay between a weight and its final form is freed as soon as it has
 * been read. It fails at once if the work is past the limits of folding_work.h. */
ol_status ol_compute_constants(ol_graph *graph, const ol_folding *folding);

#endif
