/* Dropping what a model's graph does not need. */
#ifndef OL_GRAPH_PRUNE_H
#define OL_GRAPH_PRUNE_H

#include "graph/graph.h"

/* Removes the nodes and initializers that no output of a linked graph needs, but none inside
 * subgraphs. */
ol_status ol_graph_prune(ol_graph *graph);

#endif
