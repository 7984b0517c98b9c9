/* Pool is channels-last pooling, and PoolGrad(dy, x, y) the gradient of its maxima. That of sums
 * and averages, SumPoolGrad, keeps neither x nor y alive. */
#ifndef OL_OPS_CONV_POOL_H
#define OL_OPS_CONV_POOL_H

#include "kernels/pooling.h"
#include "ops/conv/geometry.h"

typedef struct {
  ol_window_params window;
  ol_pool_kind kind;
  bool column_major; /* of the indices */
} ol_pooling_params;

void ol_pool_parse(ol_attr_reader *reader, void *params);

/* These read the attributes of MaxPool and AveragePool into ol_pooling_params. */
void ol_max_pool_parse(ol_attr_reader *reader, void *params);
void ol_average_pool_parse(ol_attr_reader *reader, void *params);

/* Pool's attributes for a node with such parameters. */
ol_attrs ol_pool_attrs(ol_builder *b, const ol_node *node);

/* What a window's sum is divided by. */
static inline size_t ol_pool_divisor(ol_pool_kind kind, const ol_span *span) {
  if (kind == OL_POOL_SUM) return 1;
  return kind == OL_POOL_AVERAGE ? span->tap_count : span->padded_tap_count;
}

/* The rank of the images that the window is for. The builder fails if `x` has another. */
int ol_pooled_rank(ol_builder *b, const ol_window_params *window, const ol_value *x);

/* Pool, or what stands for it in the type of `x`. */
ol_value *ol_emit_pool(ol_builder *b, ol_value *x, ol_attrs attrs);

/* The gradient of that for float32 or float64 `x`. Only maxima need the result, `y`. */
ol_value *ol_emit_pool_grad(ol_builder *b, ol_value *dy, ol_value *x, ol_value *y, ol_attrs attrs);

/* Over the axes after the channels, in ONNX's layout. */
ol_value *ol_reduce_image(ol_builder *b, const ol_op *reduction, ol_value *x);

#endif
