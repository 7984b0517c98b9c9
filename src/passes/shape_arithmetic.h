/* Following dimensions through Shape, Gather and Concat to the Reshape that they are for. A program
 * leaves that to its plans, but a list of values has no plan to wait for. */
#ifndef OL_PASSES_SHAPE_ARITHMETIC_H
#define OL_PASSES_SHAPE_ARITHMETIC_H

#include "graph/builder.h"

/* The elements of a short int64 vector or scalar, as dimensions. A count of 0 tells nothing. */
typedef struct {
  int count;
  int64_t dims[OL_MAX_RANK];
} ol_dim_vector;

/* For a model's node that has just been imported: notes what its result holds in `vectors`, and
 * sets the dimensions of `type`, that result's, which follow from them. Both arrays are by id. */
void ol_follow_shape_arithmetic(ol_builder *b, const ol_node *node, ol_value **mapped,
                                ol_dim_vector *vectors, ol_type *type);

#endif
