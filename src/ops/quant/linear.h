/* What rewrites may know of QuantizeLinear and DequantizeLinear. */
#ifndef OL_OPS_QUANT_LINEAR_H
#define OL_OPS_QUANT_LINEAR_H

#include "tensor/dtype.h"

/* The parameters of both. Types that the node does not name are undefined. */
typedef struct {
  int64_t axis; /* as written; it means nothing if there is only one scale */
  int64_t block_size;
  orlop_dtype output, precision;
  bool saturate;
} ol_quantization;

#endif
