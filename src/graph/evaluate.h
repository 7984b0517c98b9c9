/* Taking one node of a working graph through its record: shapes, binding, and running it at once.
 * Errors name the node. */
#ifndef OL_GRAPH_EVALUATE_H
#define OL_GRAPH_EVALUATE_H

#include "graph/op.h"

/* Sets `out` as far as `in` and `values` allow. */
ol_status ol_infer_node(const ol_node *node, const ol_type *const *in, const void *const *values,
                        ol_type *out);

/* `bind` comes with its types, values, kernels, threads and arena set. If there is nothing to
 * compute, bind->run is NULL afterwards. */
ol_status ol_bind_node(const ol_node *node, ol_bind *bind);

/* Runs the node on inputs of the given types. `in` may be NULL where only the shape is read, and
 * may be unaligned. Each of the node's outputs gets a new tensor in `out`. */
ol_status ol_evaluate_node(const ol_node *node, const ol_type *const *types, ol_tensor *const *in,
                           const ol_kernels *kernels, ol_pool *pool, ol_tensor **out);

/* The same on one thread, for a node with small operands. If its work is large all the same, it
 * does nothing, and *is_done is false. */
ol_status ol_evaluate_if_quick(const ol_node *node, const ol_type *const *types,
                               ol_tensor *const *in, const ol_kernels *kernels, ol_tensor **out,
                               bool *is_done);

#endif
