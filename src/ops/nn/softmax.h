/* Softmax's kernels work along the last axis, so other axes are first brought there. */
#ifndef OL_OPS_NN_SOFTMAX_H
#define OL_OPS_NN_SOFTMAX_H

#include "graph/builder.h"
#include "kernels/softmax.h"

typedef struct {
  int64_t axis;
  bool flattens; /* before opset 13, a row spans every axis from `axis` on */
} ol_softmax_params;

ol_softmax_params ol_attr_softmax(ol_attr_reader *reader, bool flattens);

ol_value *ol_to_softmax_rows(ol_builder *b, const ol_softmax_params *p, ol_value *x);

/* Undoes that, for rows that were made of `x`. */
ol_value *ol_from_softmax_rows(ol_builder *b, const ol_softmax_params *p, ol_value *rows,
                               ol_value *x);

/* RowSoftmax is softmax(x + bias), where the bias is optional and both may be broadcast. The last
 * input then has the shape of their sum. */
enum { OL_SOFTMAX_X, OL_SOFTMAX_BIAS, OL_SOFTMAX_SUM };

typedef struct {
  const ol_softmax_kernels *kernels;
  size_t length;
  bool x_repeats, bias_repeats; /* a row of it has one element */
  bool clears_nan; /* an attribute: a row that would be NaN, as when all is masked, becomes 0 */
} ol_softmax_rows;

void ol_softmax_row(const ol_softmax_rows *rows, const float *x, const float *bias, float *y);

#endif
