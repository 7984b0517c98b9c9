/* Two values of a working graph with the same fingerprint have the same elements. A constant's
 * fingerprint means the same in every graph of the process, for ever: it holds no address that
 * could be reused. Only inputs and random nodes, which no constant depends on, go by their
 * addresses. */
#ifndef OL_PASSES_FINGERPRINT_H
#define OL_PASSES_FINGERPRINT_H

#include "graph/op.h"

/* For a value that no node computes. */
void ol_fingerprint_leaf(ol_value *value);

/* Sets the fingerprints of the node's outputs, and returns its own. Visit nodes in order. */
ol_hash ol_fingerprint_node(const ol_node *node);

#endif
