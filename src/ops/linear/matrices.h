/* A tensor seen as a batch of matrices, with its axes counted from the last: columns, rows, and
 * then the batch. An axis of the batch that has size 1, or that the tensor lacks, has stride 0. */
#ifndef OL_OPS_LINEAR_MATRICES_H
#define OL_OPS_LINEAR_MATRICES_H

#include "ops/shape/transpose.h"

enum { OL_COLUMNS, OL_ROWS, OL_FIRST_BATCH_AXIS };

typedef struct {
  size_t sizes[OL_MAX_RANK], strides[OL_MAX_RANK];
} ol_matrices;

/* Of the tensor after `perm`, which may be NULL or of unknown rank. */
ol_matrices ol_view_matrices(const ol_type *type, const ol_perm *perm);

/* Where the view has the matrix that broadcasts to number `index` of `whole`. */
size_t ol_matrix_start(const ol_matrices *view, const ol_matrices *whole, size_t index);

/* The stride of rows or columns that may be broadcast too. */
static inline size_t ol_broadcast_stride(const ol_matrices *view, int axis) {
  return view->sizes[axis] == 1 ? 0 : view->strides[axis];
}

#endif
