/* The limits on the work of computing constants. A few nodes can describe hours of it, so it is
 * weighed beforehand. The limits grow with the weights, so that no model is too large for them. */
#ifndef OL_PASSES_FOLDING_WORK_H
#define OL_PASSES_FOLDING_WORK_H

#include "graph/op.h"

typedef struct {
  size_t weight_bytes;
  double bytes, multiplications; /* so far */
} ol_folding_work;

/* For a graph that has been swept. */
ol_folding_work ol_begin_folding_work(const ol_graph *graph);

/* Whether all that decides the node's shapes is at hand. */
bool ol_can_weigh(const ol_node *node);

/* Adds the work of such a node, and fails if the sum is past a limit. */
ol_status ol_add_folding_work(ol_folding_work *work, const ol_node *node,
                              const ol_kernels *kernels);

#endif
