/* Leaving large constants to each run, which makes them from the model's weights just before their
 * reader and then reuses their memory. The results have the same bits. */
#ifndef OL_PASSES_STREAMING_H
#define OL_PASSES_STREAMING_H

#include "graph/op.h"

/* Whether the node computes only constants, and so has no place in a run. */
bool ol_is_constant_node(const ol_node *node);

/* Whether a constant that has yet to be computed can be left to each run. */
bool ol_can_stream(const ol_value *value);

/* Gives each reader of the values that are `streamed` nodes of its own that compute them, from
 * what is at hand or `kept`. Both arrays go by id, and cover the values that the graph has now. */
ol_status ol_stream_constants(ol_graph *graph, const bool *streamed, const bool *kept);

/* Makes the node read an aligned copy of that input, which each run makes. */
ol_status ol_align_on_each_run(ol_graph *graph, ol_node *node, size_t index);

#endif
