/* What a value's gradient looks like. It has the value's shape. */
#ifndef OL_OPS_GRADIENTS_H
#define OL_OPS_GRADIENTS_H

#include "graph/builder.h"

/* A value whose type only a run can tell may turn out to have one. */
#define OL_DIFFERENTIABLE_TYPES \
  (OL_FLOAT_TYPES | OL_HALF_TYPES | OL_SEQUENCE_TYPE | OL_BIT(ORLOP_UNDEFINED))

/* Gradients are float32, but for float64 values, and for sequences, where they are sequences of the
 * items' gradients. */
static inline orlop_dtype ol_gradient_dtype(orlop_dtype dtype) {
  return dtype == ORLOP_FLOAT64 || dtype == ORLOP_SEQUENCE ? dtype : ORLOP_FLOAT32;
}

static inline ol_type ol_gradient_type(const ol_type *value) {
  ol_type type = *value;
  type.dtype = ol_gradient_dtype(type.dtype);
  return type;
}

/* Reads only the shape of `like`. */
ol_value *ol_zero_gradient(ol_builder *b, ol_value *like);

ol_value *ol_add_gradients(ol_builder *b, ol_value *x, ol_value *y);

/* For a gradient that comes from a caller or goes to one. If `value` is a sequence, each item is
 * checked and converted, and absent ones become zeros; see gradient_tensors.h. */
ol_value *ol_public_gradient(ol_builder *b, ol_value *gradient, ol_value *value);

/* For rules: adds a node of `op` with the attributes of the forward node, and with an output for
 * each of its inputs whose gradient is wanted. Those become `d_in`. */
void ol_emit_input_gradients(ol_builder *b, ol_grad *g, const ol_op *op, ol_values inputs);

#endif
