/* Which values of a working graph carry a gradient. `varies` is indexed by their ids, and tells
 * whether each changes with one of the values that we differentiate by. */
#ifndef OL_AUTODIFF_CARRIERS_H
#define OL_AUTODIFF_CARRIERS_H

#include "graph/builder.h"

/* Spreads the entries that are set to all that depends on them. */
void ol_mark_varying(const ol_graph *graph, bool *varies);

/* Whether the node's outputs vary through that input, or through any. */
bool ol_carries_gradient(const ol_node *node, size_t input, const bool *varies);
bool ol_passes_gradient(const ol_node *node, const bool *varies);

/* The value in the type of its gradient, which is how rules see it. `value` may be NULL. */
ol_value *ol_as_rules_see(ol_builder *b, ol_value *value, const bool *varies);

#endif
