/* Reading trees from the attributes of the two generations of operators. The results live in
 * `scratch`, and mean nothing if the reader has failed. */
#ifndef OL_OPS_ML_TREES_ATTRIBUTES_H
#define OL_OPS_ML_TREES_ATTRIBUTES_H

#include "ops/ml/trees/forest.h"

/* TreeEnsemble's, whose nodes name each other by their places. */
ol_trees ol_read_trees(ol_attr_reader *reader, ol_arena *scratch);

/* Those of the classifier and the regressor, whose nodes have ids. `prefix` starts the names of the
 * leaves' attributes. */
ol_trees ol_read_trees_by_id(ol_attr_reader *reader, const char *prefix, ol_arena *scratch);

/* The floats in the attribute `name`, or else in the one with "_as_tensor" after that. */
ol_array ol_attr_reals(ol_attr_reader *reader, const char *name);

#endif
