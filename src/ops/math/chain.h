/* Chain does the work of several element-wise nodes in one pass over memory. It calls their own
 * loops on tiles that fit the L1 cache, so its results have the same bits as theirs. */
#ifndef OL_OPS_MATH_CHAIN_H
#define OL_OPS_MATH_CHAIN_H

#include "graph/builder.h"

/* Whether the node is a Chain, or could be part of one. */
bool ol_is_chainable(const ol_node *node);

/* One Chain for such a node and the one that computes its input `index`. Returns NULL, having
 * emitted nothing, if that would be too long or have too many inputs. */
ol_value *ol_emit_chain(ol_builder *b, const ol_node *node, size_t index);

#endif
