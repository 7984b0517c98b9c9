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

/* Reads only the shape of a tensor. */
ol_value *ol_zero_gradient(ol_builder *b, ol_value *like);

ol_value *ol_add_gradients(ol_builder *b, ol_value *x, ol_value *y);

#endif
