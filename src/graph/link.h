/* The structure of a model's graph, which its file gives only through names. */
#ifndef OL_GRAPH_LINK_H
#define OL_GRAPH_LINK_H

#include "graph/graph.h"

/* Sets producers and captures, here and in subgraphs. Fails if a value is defined twice. */
ol_status ol_graph_link(ol_graph *graph);

/* The functions below need a linked graph. */

/* Fails if an outermost graph, or a subgraph in it, reads a value that nothing defines. */
ol_status ol_graph_check_defined(const ol_graph *graph);

/* Puts each node after those that it reads from, here and in subgraphs. Fails on a cycle. */
ol_status ol_graph_sort(ol_graph *graph);

#endif
