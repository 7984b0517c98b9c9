/* The standard's Gradient operator. */
#ifndef OL_PASSES_GRADIENT_NODE_H
#define OL_PASSES_GRADIENT_NODE_H

#include "graph/builder.h"
#include "graph/model.h"

/* Emits a Gradient node of `graph`, which is the model's or one of its subgraphs. `mapped` is as
 * for ol_import: it has the node's inputs, and gets its outputs. */
void ol_import_gradient(ol_builder *b, const ol_model *model, const ol_graph *graph,
                        const ol_node *node, ol_value **mapped);

#endif
