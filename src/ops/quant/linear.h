/* What rewrites and gradient rules may know of QuantizeLinear and DequantizeLinear. */
#ifndef OL_OPS_QUANT_LINEAR_H
#define OL_OPS_QUANT_LINEAR_H

#include "kernels/bounds.h"
#include "tensor/dtype.h"

/* The parameters of both. Types that the node does not name are undefined. */
typedef struct {
  int64_t axis; /* as written; it means nothing if there is only one scale */
  int64_t block_size;
  orlop_dtype output, precision;
  bool saturate;
} ol_quantization;

/* The lowest and the highest value of an integer type of at most 32 bits. */
ol_bounds ol_integer_code_range(orlop_dtype dtype);

#endif
