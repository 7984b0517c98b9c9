/* What a model's `post_transform` does to each row of its scores. */
#ifndef OL_OPS_ML_POST_TRANSFORM_H
#define OL_OPS_ML_POST_TRANSFORM_H

#include "graph/builder.h"

/* Numbered as TreeEnsemble does. */
typedef enum {
  OL_POST_NONE,
  OL_POST_SOFTMAX,
  OL_POST_LOGISTIC,
  OL_POST_SOFTMAX_ZERO,
  OL_POST_PROBIT
} ol_post_transform;

/* Reads `post_transform` by its name. */
ol_post_transform ol_attr_post_transform(ol_attr_reader *reader);

/* Transforms one row in place. */
void ol_transform_scores(ol_post_transform transform, double *scores, size_t count);

/* The same for a matrix, giving float32. */
ol_value *ol_emit_transform(ol_builder *b, ol_post_transform transform, ol_value *scores);

#endif
