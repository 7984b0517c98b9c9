/* Trading time for memory in a graph that holds a forward and a backward pass.
 *
 * The forward pass is cut into about sqrt(n) stretches, which save equally much for the backward
 * pass. Only the values that cross a cut are kept. A copy of each stretch but the last is put
 * before the first node of the backward pass that reads from it. */
#ifndef OL_PASSES_RECOMPUTE_H
#define OL_PASSES_RECOMPUTE_H

#include "graph/op.h"

/* The forward pass ends with the last producer of the graph's first `recomputed_outputs` outputs.
 * This comes after all rewrites, since they would merge the copies again. */
ol_status ol_recompute(ol_graph *graph);

#endif
