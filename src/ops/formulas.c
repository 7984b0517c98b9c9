#include "ops/formulas.h"

#include "ops/common.h"
#include "ops/shape/transpose.h"

ol_value *ol_scalar(ol_builder *b, orlop_dtype dtype, double number) {
  ol_type type = {.dtype = ORLOP_FLOAT64};
  return ol_cast(b, ol_emit_data(b, &type, &number), dtype);
}

ol_value *ol_number_like(ol_builder *b, const ol_value *like, double number) {
  return ol_scalar(b, like->type.dtype, number);
}

ol_value *ol_int_vector(ol_builder *b, const int64_t *items, size_t count) {
  ol_type type = {ORLOP_INT64, 1, {(int64_t)count}};
  return ol_emit_data(b, &type, items);
}

ol_value *ol_unary(ol_builder *b, const ol_op *op, ol_value *x) {
  return ol_emit(b, op, OL_IN(x), OL_NO_ATTRS);
}

ol_value *ol_binary(ol_builder *b, const ol_op *op, ol_value *x, ol_value *y) {
  return ol_emit(b, op, OL_IN(x, y), OL_NO_ATTRS);
}

ol_value *ol_add(ol_builder *b, ol_value *x, ol_value *y) {
  return ol_binary(b, &ol_op_add, x, y);
}

ol_value *ol_sub(ol_builder *b, ol_value *x, ol_value *y) {
  return ol_binary(b, &ol_op_sub, x, y);
}

ol_value *ol_mul(ol_builder *b, ol_value *x, ol_value *y) {
  return ol_binary(b, &ol_op_mul, x, y);
}

ol_value *ol_div(ol_builder *b, ol_value *x, ol_value *y) {
  return ol_binary(b, &ol_op_div, x, y);
}

ol_value *ol_times(ol_builder *b, ol_value *x, double factor) {
  return factor == 1 ? x : ol_mul(b, x, ol_number_like(b, x, factor));
}

ol_value *ol_plus(ol_builder *b, ol_value *x, double term) {
  return ol_add(b, x, ol_number_like(b, x, term));
}

ol_value *ol_inverse_deviation(ol_builder *b, ol_value *variance, float epsilon) {
  return ol_unary(b, &ol_op_reciprocal, ol_unary(b, &ol_op_sqrt, ol_plus(b, variance, epsilon)));
}

ol_value *ol_where(ol_builder *b, ol_value *condition, ol_value *x, ol_value *y) {
  return ol_emit(b, &ol_op_where, OL_IN(condition, x, y), OL_NO_ATTRS);
}

ol_value *ol_concat(ol_builder *b, ol_values parts, int64_t axis) {
  return ol_emit(b, &ol_op_concat, parts, OL_ATTRS(OL_INT("axis", axis)));
}

ol_value *ol_unsqueeze(ol_builder *b, ol_value *x, int64_t axis) {
  return ol_binary(b, &ol_op_unsqueeze, x, ol_int_vector(b, &axis, 1));
}

ol_value *ol_squeeze(ol_builder *b, ol_value *x, int64_t axis) {
  return ol_binary(b, &ol_op_squeeze, x, ol_int_vector(b, &axis, 1));
}

ol_value *ol_slice_axis(ol_builder *b, ol_value *x, int64_t axis, int64_t start, int64_t end) {
  ol_value *starts = ol_int_vector(b, &start, 1);
  ol_value *ends = ol_int_vector(b, &end, 1);
  return ol_emit(b, &ol_op_slice, OL_IN(x, starts, ends, ol_int_vector(b, &axis, 1)), OL_NO_ATTRS);
}

ol_value *ol_cast(ol_builder *b, ol_value *x, orlop_dtype dtype) {
  if (x->type.dtype == dtype) return x;
  return ol_emit(b, &ol_op_cast, OL_IN(x), OL_ATTRS(OL_INT("to", dtype), OL_INT("saturate", 0)));
}

ol_value *ol_transpose(ol_builder *b, ol_value *x, const int64_t *perm, int rank) {
  if (b->status) return &b->placeholder;
  return ol_emit(b, &ol_op_transpose, OL_IN(x), OL_ATTRS(OL_INTS("perm", perm, rank)));
}

ol_value *ol_move_axis(ol_builder *b, ol_value *x, int from, int to) {
  if (from == to) return x;
  if (!ol_need_axis(b, x, from, &from) || !ol_need_axis(b, x, to, &to)) return &b->placeholder;
  ol_perm perm = ol_perm_identity(x->type.rank);
  for (int i = from; i < to; i++) perm.axes[i] = i + 1;
  for (int i = from; i > to; i--) perm.axes[i] = i - 1;
  perm.axes[to] = from;
  return ol_transpose(b, x, perm.axes, perm.rank);
}

ol_value *ol_reshape(ol_builder *b, ol_value *x, const int64_t *dims, int rank) {
  return ol_binary(b, &ol_op_reshape, x, ol_int_vector(b, dims, (size_t)rank));
}

ol_value *ol_flatten(ol_builder *b, ol_value *x, int64_t axis) {
  return ol_emit(b, &ol_op_flatten, OL_IN(x), OL_ATTRS(OL_INT("axis", axis)));
}

ol_value *ol_as_scalar(ol_builder *b, const char *name, ol_value *x) {
  if (!x || x->type.rank == 0) return x;
  ol_builder_fail(b, ol_check_single(name, &x->type));
  return ol_reshape(b, x, NULL, 0);
}

ol_value *ol_reshape_like(ol_builder *b, ol_value *x, ol_value *like) {
  return ol_shapes_equal(&x->type, &like->type) ? x : ol_binary(b, &ol_op_reshape_like, x, like);
}

ol_value *ol_expand_like(ol_builder *b, ol_value *x, ol_value *like) {
  return ol_shapes_equal(&x->type, &like->type) ? x : ol_binary(b, &ol_op_expand_like, x, like);
}

ol_value *ol_zeros_like(ol_builder *b, ol_value *like) {
  return ol_expand_like(b, ol_number_like(b, like, 0), like);
}

ol_value *ol_sum_like(ol_builder *b, ol_value *x, ol_value *like) {
  return ol_shapes_equal(&x->type, &like->type) ? x : ol_binary(b, &ol_op_sum_like, x, like);
}

ol_value *ol_reduce_axis(ol_builder *b, const ol_op *reduction, ol_value *x, int64_t axis) {
  return ol_binary(b, reduction, x, ol_int_vector(b, &axis, 1));
}

ol_value *ol_reduce_from(ol_builder *b, const ol_op *reduction, ol_value *x, int64_t axis) {
  int first;
  if (!ol_need_axis(b, x, axis, &first)) return &b->placeholder;
  ol_perm all = ol_perm_identity(x->type.rank);
  return ol_binary(b, reduction, x, ol_int_vector(b, all.axes + first, (size_t)(all.rank - first)));
}
