/* What RNN, GRU and LSTM share with the variants in ONNX Runtime's training graphs. */
#ifndef OL_OPS_RECURRENT_LAYERS_H
#define OL_OPS_RECURRENT_LAYERS_H

#include "ops/recurrent/recurrence.h"

typedef struct {
  int64_t passes, hidden;
  bool batch_first, resets_product;
} ol_layer_params;

void ol_layer_parse(ol_attr_reader *reader, void *params);

#define OL_STATE_INPUTS                                                                            \
  {"B", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT}, {"sequence_lens", OL_BIT(ORLOP_INT32), OL_OPTIONAL}, \
  {                                                                                                \
    "initial_h", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT                                           \
  }

#define OL_LAYER_INPUTS \
  {"X", OL_FLOAT_TYPES}, {"W", OL_LIKE(0), OL_WEIGHT}, {"R", OL_LIKE(0), OL_WEIGHT}, OL_STATE_INPUTS

#define OL_CELL_INPUTS                                      \
  {"initial_c", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT}, { \
    "P", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT                \
  }

/* For a node with a GRU's or LSTM's inputs and parameters, one direction and steps first: gives all
 * outputs of its Recurrence, with the gates saved after their functions. */
void ol_emit_saving_layer(ol_builder *b, const ol_node *node, ol_cell cell,
                          ol_value *out[OL_RECURRENCE_OUTPUTS]);

#endif
