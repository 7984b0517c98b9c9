/* IntegerProduct and IntegerConvolve, which every operator on two 8-bit operands expands into:
 *
 *   y = quantize(epilogue(scale * (offsets + sum((x - x_zero) * (w - w_zero)))))
 *
 * Without a `y_zero` the result is float32, and without a `scale` too it is int32. */
#ifndef OL_OPS_QUANT_INTEGER_H
#define OL_OPS_QUANT_INTEGER_H

#include "ops/conv/conv.h"

#define OL_BYTE_TYPES (OL_BIT(ORLOP_INT8) | OL_BIT(ORLOP_UINT8))

#define OL_SCALE_INPUT(name) {name, OL_F32_TYPE, OL_NOT_WEIGHT}

/* The inputs between OL_UNPACKED and the epilogue's. */
enum { OL_X_ZERO = OL_UNPACKED + 1, OL_W_ZERO, OL_OFFSETS, OL_SCALE, OL_Y_SCALE, OL_Y_ZERO };

/* All but x and w may be NULL. The zero points and the scale broadcast to the result: those of x
 * can vary by row, those of w by column, and the scale by both. */
typedef struct {
  ol_value *x, *w, *x_zero, *w_zero;
  ol_value *offsets; /* int32, one for each column */
  ol_value *scale, *y_zero;
} ol_integer_operands;

/* As MatMul, vectors included. */
ol_value *ol_integer_product(ol_builder *b, ol_integer_operands operands);

/* With the layouts and attributes of Convolve. */
ol_value *ol_integer_convolve(ol_builder *b, ol_integer_operands operands, ol_attrs attrs);

#endif
