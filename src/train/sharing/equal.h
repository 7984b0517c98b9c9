/* Finding tensors with the same bits, as they are or as transposed matrices. All are floats. */
#ifndef OL_TRAIN_SHARING_EQUAL_H
#define OL_TRAIN_SHARING_EQUAL_H

#include "graph/graph.h"

/* Whether `a` has the type of `b`, or of its transpose. */
bool ol_types_match(const ol_type *a, const ol_type *b, bool transposed);

/* The same with the elements too. */
bool ol_elements_match(const ol_tensor *a, const ol_tensor *b, bool transposed);

/* Sets originals[id] of each weight that repeats an earlier one of the list to the first such.
 * Weights that hold one number throughout, or the very same tensor, are not reported.
 *
 * It reads a few elements of each weight, and more only where those agree with a weight that is
 * `wanted`, by id. The time is linear in what it reads. */
ol_status ol_find_repeats(const ol_value_list *weights, const bool *wanted, ol_arena *arena,
                          ol_value **originals);

#endif
