/* What a backward pass computes from constants would be kept like any constant. These keep it from
 * holding frozen, quantized weights as floats: it decodes them when it needs them, in memory that
 * the next layer uses again. */
#ifndef OL_OPS_QUANT_FROZEN_H
#define OL_OPS_QUANT_FROZEN_H

#include "graph/builder.h"

/* The same elements, but nothing that follows from them counts as constant. */
ol_value *ol_each_run(ol_builder *b, ol_value *x);

/* If `x` is a dequantized constant, the same computed by each run. Otherwise `x`. */
ol_value *ol_dequantized_each_run(ol_builder *b, ol_value *x);

#endif
