/* CodedProduct multiplies floats by a matrix of 2-, 4- or 8-bit codes, which stays that small. */
#ifndef OL_OPS_QUANT_CODED_H
#define OL_OPS_QUANT_CODED_H

#include "graph/builder.h"

/* What the 16 values of a code stand for, if not for themselves. */
typedef enum { OL_LINEAR_CODES, OL_FP4_CODES, OL_NF4_CODES } ol_codebook;

/* A k x n matrix, with k and n at least 1. Signed codes count from their lowest value, so their
 * zeros must be raised by half their range. */
typedef struct {
  int64_t k, n, bits, block_size;
  ol_codebook codebook;              /* with one, a byte's first code is in its high bits */
  ol_value *codes;                   /* its elements are the codes, or bytes full of them */
  int64_t row_stride, column_stride; /* in codes */
  ol_value *scales, *zeros;          /* float32[n, blocks]; with no `zeros`, all are `zero` */
  float zero;
  ol_value *block_of; /* NULL, or for each row its block */
  bool transposed;    /* the product is with the n x k transpose */
} ol_coded_weights;

/* `a` is [..., k], or for the transpose [..., n]. Only `a` gets a gradient. */
ol_value *ol_coded_product(ol_builder *b, ol_value *a, const ol_coded_weights *weights);

/* The attribute 'bits', which is 2, 4 or 8. */
int64_t ol_attr_code_bits(ol_attr_reader *reader);

/* Code `index` of an array whose bytes have their first code in the low bits. */
static inline unsigned ol_code_at(const uint8_t *bytes, size_t index, size_t bits) {
  return (bytes[index * bits / 8] >> (index * bits % 8)) & ((1U << bits) - 1);
}

/* XOR with this makes a code of this type count from its lowest value. */
static inline unsigned ol_code_flip(orlop_dtype dtype) {
  bool is_signed = dtype == ORLOP_INT8 || dtype == ORLOP_INT4 || dtype == ORLOP_INT2;
  return is_signed ? 1U << (ol_dtype_bits(dtype) - 1) : 0;
}

#define OL_CODE_TYPES                                                                    \
  (OL_BIT(ORLOP_INT8) | OL_BIT(ORLOP_UINT8) | OL_BIT(ORLOP_INT4) | OL_BIT(ORLOP_UINT4) | \
   OL_BIT(ORLOP_INT2) | OL_BIT(ORLOP_UINT2))

#endif
