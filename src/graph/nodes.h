/* Questions about the nodes of a model's graph. They are not checked against their operators, so
 * any input or attribute may be absent, or of another kind than it should be. */
#ifndef OL_GRAPH_NODES_H
#define OL_GRAPH_NODES_H

#include "graph/graph.h"

/* Whether the node, which may be NULL, is that operator: of the standard's domain, of ONNX
 * Runtime's, or of either. In another domain, the name may be a plug-in's and mean anything. */
bool ol_node_is(const ol_node *node, const char *op_type);
bool ol_node_is_ort(const ol_node *node, const char *op_type);
bool ol_node_is_standard_or_ort(const ol_node *node, const char *op_type);

/* Whether it is one of the standard's `op_types`, which end in NULL. */
bool ol_node_is_any(const ol_node *node, const char *const *op_types);

/* Whether it is of the domain for classical machine learning. */
bool ol_node_is_ml(const ol_node *node);

/* One of the node's own inputs, and not what its subgraphs capture. NULL if the node, or that input
 * of it, is absent. */
static inline const ol_value *ol_node_input(const ol_node *node, size_t index) {
  return node && index < node->input_count - node->captured_count ? node->in[index] : NULL;
}

/* Drops its own inputs after the first `count`. Its model has to be finished again. */
void ol_node_keep_inputs(ol_node *node, size_t count);

/* `fallback` if the attribute is absent or of another kind. */
int64_t ol_node_int(const ol_node *node, const char *name, int64_t fallback);
float ol_node_float(const ol_node *node, const char *name, float fallback);

/* The elements of an initializer or of a Constant node's tensor; otherwise NULL. */
ol_tensor *ol_stored_tensor(const ol_value *value);

/* Marks, by id, each value that is an output of a linked graph, or that one of its nodes reads. */
void ol_mark_read(const ol_graph *graph, bool *is_read);

#endif
