#include "ops/linear/matrices.h"

ol_matrices ol_view_matrices(const ol_type *type, const ol_perm *perm) {
  size_t strides[OL_MAX_RANK];
  ol_type_strides(type, strides);
  ol_matrices view = {0};
  for (int back = 0; back < OL_MAX_RANK; back++) {
    view.sizes[back] = 1;
    if (back >= type->rank) continue;
    int axis = type->rank - 1 - back;
    if (perm && perm->rank >= 0) axis = (int)perm->axes[axis];
    view.sizes[back] = (size_t)type->dims[axis];
    view.strides[back] = back >= OL_FIRST_BATCH_AXIS && view.sizes[back] == 1 ? 0 : strides[axis];
  }
  return view;
}

size_t ol_matrix_start(const ol_matrices *view, const ol_matrices *whole, size_t index) {
  size_t start = 0;
  for (int axis = OL_FIRST_BATCH_AXIS; axis < OL_MAX_RANK && index > 0; axis++) {
    start += index % whole->sizes[axis] * view->strides[axis];
    index /= whole->sizes[axis];
  }
  return start;
}
