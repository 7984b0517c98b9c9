/* Following an operand back to the tensor that the model stores for it. */
#ifndef OL_LORA_SITES_WEIGHT_H
#define OL_LORA_SITES_WEIGHT_H

#include "graph/model.h"

/* A graph, and the way out of it. */
typedef struct ol_nesting {
  const ol_graph *graph;
  const ol_node *holder; /* NULL for the main graph */
  const struct ol_nesting *outer;
} ol_nesting;

typedef struct {
  const ol_value *value; /* an initializer or a Constant's output; NULL if the operand is neither */
  ol_tensor *elements;

  /* `value`, or an Identity of it. TorchScript stores equal parameters once, and keeps the names of
   * the others in that way. */
  const ol_value *alias;

  orlop_dtype dtype; /* of the operand */
  bool is_transposed, is_quantized;
} ol_stored_weight;

/* Looks through captures, Identity, Cast, quantization, and the Transpose of a matrix. */
ol_stored_weight ol_trace_weight(const ol_nesting *nesting, const ol_value *operand);

/* In another domain, the name may be a plug-in's and mean anything. */
static inline bool ol_node_is(const ol_node *node, const char *op_type) {
  return node && __builtin_strcmp(node->op_type, op_type) == 0 &&
         (!*node->domain || __builtin_strcmp(node->domain, "com.microsoft") == 0);
}

/* NULL if the node, or that input of it, is absent. */
static inline const ol_value *ol_node_input(const ol_node *node, size_t index) {
  return node && index < node->input_count - node->captured_count ? node->in[index] : NULL;
}

/* `fallback` if the attribute is absent or is no integer. */
int64_t ol_node_int(const ol_node *node, const char *name, int64_t fallback);

#endif
