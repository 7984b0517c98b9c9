/* Finding what a working graph's outputs need. */
#ifndef OL_PASSES_SWEEP_H
#define OL_PASSES_SWEEP_H

#include "graph/op.h"

/* Points the node at the replacements of its inputs. */
void ol_follow_replacements(ol_node *node);

/* Follows replacements, counts each value's uses and removes the nodes that nothing needs.
 *
 * Reading only the shape of a value is not a use. Its producer then stays as `shape_only`, or goes
 * if the shape is already concrete. So Shape nodes and gradient rules neither block a fusion nor
 * keep a tensor in memory. A concrete shape that was inferred from dynamic ones keeps its producers
 * too: fused and backward nodes rely on their checks, which only a plan can make. */
ol_status ol_sweep(ol_graph *graph);

#endif
