#include "passes/rules/match.h"

bool ol_is_number_for(const ol_value *value, const ol_value *other, double *number) {
  return value->type.rank <= OL_MAX(other->type.rank, 0) && ol_constant_scalar(value, number);
}

bool ol_is_row_for(const ol_value *value, const ol_value *other) {
  const ol_type *row = &value->type;
  const ol_type *matrix = &other->type;
  if (row->rank < 1 || row->rank > matrix->rank) return false;
  return ol_dims_product(row, 0, row->rank - 1) == 1 &&
         ol_dims_equal(row->dims[row->rank - 1], matrix->dims[matrix->rank - 1]);
}
