/* Emits a subgraph among the nodes of the graph that holds it, so that it is rewritten, planned and
 * differentiated with them. */
#ifndef OL_PASSES_SUBGRAPHS_H
#define OL_PASSES_SUBGRAPHS_H

#include "graph/builder.h"

/* `subgraph` belongs to the node that is being imported, and finds its captures in `node_inputs`.
 * `in` and `out` have a place for each of its inputs and outputs. Returns false if the builder has
 * failed, or if only a run can tell the type of one of its values; `out` is then of no use. */
bool ol_emit_subgraph(ol_builder *b, const ol_graph *subgraph, ol_value *const *in,
                      ol_value *const *node_inputs, ol_value **out);

#endif
