/* Telling a user what they may have meant by a name that no value has. */
#ifndef OL_GRAPH_HINTS_H
#define OL_GRAPH_HINTS_H

#include "graph/graph.h"

/* If no value has the name, adds to the error that it is a node's, or a subgraph's value, or else
 * the closest names. */
OL_NEVER_NULL ol_status ol_with_name_hint(ol_status error, const ol_graph *graph, const char *name);

/* The error for such a name. Without a hint it lists `choices`, which are the model's `role`. */
OL_NEVER_NULL ol_status ol_unknown_value(const ol_graph *graph, const char *name, const char *role,
                                         const ol_value_list *choices);

#endif
