/* What the operators of ai.onnx.ml share: rows of features in, and rows of scores out. */
#ifndef OL_OPS_ML_ML_H
#define OL_OPS_ML_ML_H

#include "ops/ml/lists.h"

#define OL_ML "ai.onnx.ml"
#define OL_FEATURE_TYPES (OL_FLOAT_TYPES | OL_INDEX_TYPES)

/* Float64 stays, and all else becomes float32. */
ol_value *ol_as_real(ol_builder *b, ol_value *x);

/* Fails unless `type` is a matrix or a vector, which counts as one row. */
ol_status ol_check_rows(const ol_type *type);

/* A matrix of reals with `width` columns, or else the builder fails. */
ol_value *ol_as_rows(ol_builder *b, ol_value *x, size_t width);

/* Each of `rows` times each of the `count` vectors that lie end to end in `vectors`. */
ol_value *ol_dot_each(ol_builder *b, ol_value *rows, ol_array vectors, size_t count);

/* The label of each row's highest score. */
ol_value *ol_best_label(ol_builder *b, ol_array labels, ol_value *scores);

/* The length of the `count` vectors that lie end to end in `values`. Fails if there is none. */
size_t ol_attr_divide(ol_attr_reader *reader, const char *name, ol_array values, size_t count);

#endif
