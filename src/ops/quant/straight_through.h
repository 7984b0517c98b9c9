/* The gradient rules of the operators that make and read codes. Rounding counts as the identity,
 * and a code that saturates passes nothing. Zero points are constants. */
#ifndef OL_OPS_QUANT_STRAIGHT_THROUGH_H
#define OL_OPS_QUANT_STRAIGHT_THROUGH_H

#include "graph/builder.h"

/* `dy` where `steps`, once rounded and added to `zero`, fit the codes of `dtype`, and 0 elsewhere.
 * All three are float32, and `zero` may be NULL. */
ol_value *ol_unless_saturated(ol_builder *b, ol_value *dy, ol_value *steps, ol_value *zero,
                              orlop_dtype dtype);

void ol_quantize_grad(ol_builder *b, ol_grad *g);
void ol_dequantize_grad(ol_builder *b, ol_grad *g);
void ol_dynamic_quantize_grad(ol_builder *b, ol_grad *g);

void ol_integer_product_grad(ol_builder *b, ol_grad *g);
void ol_integer_convolve_grad(ol_builder *b, ol_grad *g);

#endif
