/* Which values of a working graph carry a gradient. `varies` is indexed by their ids, and tells
 * whether each changes with one of the values that we differentiate by.
 *
 * Floats do, and so do *codes*: the integers and small floats that quantization makes. The gradient
 * of a code is float32, and treats it as a real number that was never rounded. Codes start at an
 * operator marked OL_QUANTIZES or at a Cast to a small float. They pass through inputs marked
 * OL_CODES, and through those that take floats too, whose rules then see floats. Other integers,
 * such as indices, shapes and the results of a model's Casts from floats, carry nothing. */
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

/* The same for an input of a node, where constants must match the codes that they meet. */
ol_value *ol_input_as_rules_see(ol_builder *b, const ol_node *node, size_t input,
                                const bool *varies);

#endif
