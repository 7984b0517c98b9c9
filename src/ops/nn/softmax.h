/* Softmax's kernels work along the last axis, so other axes are first brought there. */
#ifndef OL_OPS_NN_SOFTMAX_H
#define OL_OPS_NN_SOFTMAX_H

#include "graph/builder.h"

typedef struct {
  int64_t axis;
  bool flattens; /* before opset 13, a row spans every axis from `axis` on */
} ol_softmax_params;

ol_softmax_params ol_attr_softmax(ol_attr_reader *reader, bool flattens);

ol_value *ol_to_softmax_rows(ol_builder *b, const ol_softmax_params *p, ol_value *x);

/* Undoes that, for rows that were made of `x`. */
ol_value *ol_from_softmax_rows(ol_builder *b, const ol_softmax_params *p, ol_value *rows,
                               ol_value *x);

#endif
