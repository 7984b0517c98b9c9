/* Shorthand for the operators that expansions, gradient rules and rewrites emit most. */
#ifndef OL_OPS_FORMULAS_H
#define OL_OPS_FORMULAS_H

#include "graph/builder.h"

/* A constant of rank 0, of one of OL_NUMBER_TYPES or bool. */
ol_value *ol_scalar(ol_builder *b, orlop_dtype dtype, double number);

/* The same with the element type of `like`. */
ol_value *ol_number_like(ol_builder *b, const ol_value *like, double number);

/* A constant int64 vector. */
ol_value *ol_int_vector(ol_builder *b, const int64_t *items, size_t count);

ol_value *ol_unary(ol_builder *b, const ol_op *op, ol_value *x);
ol_value *ol_binary(ol_builder *b, const ol_op *op, ol_value *x, ol_value *y);

ol_value *ol_add(ol_builder *b, ol_value *x, ol_value *y);
ol_value *ol_sub(ol_builder *b, ol_value *x, ol_value *y);
ol_value *ol_mul(ol_builder *b, ol_value *x, ol_value *y);
ol_value *ol_div(ol_builder *b, ol_value *x, ol_value *y);

/* x * factor and x + term, for a number. */
ol_value *ol_times(ol_builder *b, ol_value *x, double factor);
ol_value *ol_plus(ol_builder *b, ol_value *x, double term);

/* 1 / sqrt(variance + epsilon) */
ol_value *ol_inverse_deviation(ol_builder *b, ol_value *variance, float epsilon);

ol_value *ol_where(ol_builder *b, ol_value *condition, ol_value *x, ol_value *y);

ol_value *ol_concat(ol_builder *b, ol_values parts, int64_t axis);

/* Adds, drops or cuts one axis. */
ol_value *ol_unsqueeze(ol_builder *b, ol_value *x, int64_t axis);
ol_value *ol_squeeze(ol_builder *b, ol_value *x, int64_t axis);
ol_value *ol_slice_axis(ol_builder *b, ol_value *x, int64_t axis, int64_t start, int64_t end);

ol_value *ol_cast(ol_builder *b, ol_value *x, orlop_dtype dtype);

ol_value *ol_transpose(ol_builder *b, ol_value *x, const int64_t *perm, int rank);

/* Moves one axis, and keeps the others in order. Both are counted from the front. */
ol_value *ol_move_axis(ol_builder *b, ol_value *x, int from, int to);

/* As Reshape: 0 keeps a dimension, and -1 takes what is left. */
ol_value *ol_reshape(ol_builder *b, ol_value *x, const int64_t *dims, int rank);

/* A matrix whose rows span the axes from `axis` on. */
ol_value *ol_flatten(ol_builder *b, ol_value *x, int64_t axis);

/* Gives rank 0 to an input that must have one element, which exporters also write as a vector.
 * NULL stays NULL. */
ol_value *ol_as_scalar(ol_builder *b, const char *name, ol_value *x);

/* These read only the shape of `like`. */
ol_value *ol_reshape_like(ol_builder *b, ol_value *x, ol_value *like);
ol_value *ol_expand_like(ol_builder *b, ol_value *x, ol_value *like);
ol_value *ol_zeros_like(ol_builder *b, ol_value *like);

/* Undoes a broadcast from the shape of `like`, by summing. */
ol_value *ol_sum_like(ol_builder *b, ol_value *x, ol_value *like);

/* Along one axis, which stays with size 1. */
ol_value *ol_reduce_axis(ol_builder *b, const ol_op *reduction, ol_value *x, int64_t axis);

/* The same along `axis` and all after it. */
ol_value *ol_reduce_from(ol_builder *b, const ol_op *reduction, ol_value *x, int64_t axis);

#endif
