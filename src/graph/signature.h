/* Checks the number and element types of a node's inputs and outputs against its record. */
#ifndef OL_GRAPH_SIGNATURE_H
#define OL_GRAPH_SIGNATURE_H

#include "graph/op.h"

ol_status ol_check_signature(const ol_op *op, ol_value *const *inputs, size_t input_count,
                             size_t output_count);

#endif
