/* In a working graph, a reduction has its newest form: any axes are its second input. */
#ifndef OL_OPS_REDUCE_REDUCE_H
#define OL_OPS_REDUCE_REDUCE_H

#include "graph/graph.h"

typedef struct {
  uint32_t axes; /* a bit for each axis */
  bool keep_dims;
} ol_reduction;

/* Whether the node is a ReduceSum, ReduceMean, ReduceMax, ReduceMin or ReduceProd whose input has a
 * known rank, and whose axes are constant. */
bool ol_known_reduction(const ol_node *node, ol_reduction *reduction);

/* The shape that a reduction leaves of `input`. Keeps the element type of `output`. */
void ol_reduce_shape(const ol_type *input, ol_reduction reduction, ol_type *output);

#endif
