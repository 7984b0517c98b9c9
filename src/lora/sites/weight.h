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

#endif
