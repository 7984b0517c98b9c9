/* Computing the constants that were too large to compute while building. */
#ifndef OL_PASSES_CONSTANTS_H
#define OL_PASSES_CONSTANTS_H

#include "graph/constant_cache.h"
#include "graph/op.h"

/* Afterwards every constant that a run reads has its elements, aligned if its reader needs that,
 * and no node computes only constants. Results come from `cache` or are added to it. What lay
 * between a weight and its final form is freed as soon as it has been read. */
ol_status ol_compute_constants(ol_graph *graph, const ol_kernels *kernels, ol_pool *pool,
                               ol_constant_cache *cache);

#endif
