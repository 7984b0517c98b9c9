/* Adds nodes to a working graph: checks each against its record, expands it or infers its types,
 * and computes it at once if it is small and constant.
 *
 * A builder keeps its first error, so formulas need no checks. After an error it adds nothing, and
 * returns a placeholder of unknown type. */
#ifndef OL_GRAPH_BUILDER_H
#define OL_GRAPH_BUILDER_H

#include "graph/op.h"

/* Constants up to this size are computed while building, so that rules can look at them. Larger
 * ones wait until the graph is final. */
#define OL_SMALL_CONSTANT_BYTES ((size_t)1024)

/* A running statistic, and what it becomes after a training step. */
typedef struct {
  ol_value *state, *next;
} ol_state_update;

typedef struct {
  ol_value *const *items;
  size_t count;
} ol_values;

struct ol_builder {
  ol_graph *graph;
  const ol_kernels *kernels;
  ol_node *cursor;       /* new nodes go before this one, or last if it is NULL */
  const ol_node *origin; /* the model's node that new nodes stand for */
  ol_status status;
  OL_LIST(ol_state_update) updates; /* from BatchNormalization in OL_MODE_TRAINING */
  ol_value placeholder;

  /* For expansions, while a node of `model` is imported: see passes/subgraphs.h. */
  bool (*emit_subgraph)(ol_builder *b, const ol_graph *subgraph, ol_value *const *in,
                        ol_value *const *node_inputs, ol_value **out);
  const struct orlop_model *model;
};

/* The arguments are evaluated once. */
#define OL_IN(...) \
  ((ol_values){(ol_value *const[]){__VA_ARGS__}, OL_COUNT(((ol_value *const[]){__VA_ARGS__}))})

ol_builder ol_builder_make(ol_graph *graph, const ol_kernels *kernels);

/* Makes the builder fail, naming its current node, unless `status` is NULL or it has failed before.
 * Returns the placeholder. */
ol_value *ol_builder_fail(ol_builder *b, ol_status status);

/* Zeroed memory that lives as long as the graph. On NULL, the builder has failed. */
void *ol_builder_alloc(ol_builder *b, size_t count, size_t size);

/* Adds an input of the graph. Its unknown dimensions become new symbols. */
ol_value *ol_emit_input(ol_builder *b, const char *name, const ol_type *type);

/* Retains `tensor`. */
ol_value *ol_emit_constant(ol_builder *b, ol_tensor *tensor);

/* A constant with a copy of `data`. */
ol_value *ol_emit_data(ol_builder *b, const ol_type *type, const void *data);

/* Adds a node, and returns its only output. */
ol_value *ol_emit(ol_builder *b, const ol_op *op, ol_values inputs, ol_attrs attrs);

/* Adds a node with `output_count` outputs. */
void ol_emit_outputs(ol_builder *b, const ol_op *op, ol_values inputs, ol_attrs attrs,
                     ol_value **outputs, size_t output_count);

/* Adds a node of `op` with the opset version, attributes and pattern of outputs of `like`, which
 * may belong to another graph. `changes` override attributes. `outputs` has room for those of
 * `like`. */
void ol_emit_like(ol_builder *b, const ol_op *op, int opset, const ol_node *like, ol_values inputs,
                  ol_attrs changes, ol_value **outputs);

/* Adds a copy of a working node that has one output, with other inputs and changed attributes.
 * Its errors name the same node of the model. */
ol_value *ol_emit_copy(ol_builder *b, const ol_node *node, ol_values inputs, ol_attrs changes);

/* An optional output of a working node, which is added if the node was emitted without it. So a
 * gradient rule can make its node save what inference has no use for. */
ol_value *ol_demand_output(ol_builder *b, const ol_node *node, size_t index);

void ol_emit_state_update(ol_builder *b, ol_value *state, ol_value *next);

/* The elements of a small constant, or NULL if `value` is none. `value` may be NULL. */
const void *ol_small_constant(const ol_value *value);

/* Whether `value` is a constant number with one element, which is then put in *number. */
bool ol_constant_scalar(const ol_value *value, double *number);

#endif
