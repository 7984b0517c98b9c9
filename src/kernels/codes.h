/* The vector kernels for products of floats with weights that stay quantized. */
#ifndef OL_KERNELS_CODES_H
#define OL_KERNELS_CODES_H

#include "kernels/gemm.h"

/* A k x n matrix of (code - zero) * scale, or of table[code] * scale. Each block of rows has its
 * own scale and zero for each column. All three are in the float product's panels, where a row of
 * codes is a row of 32-bit words: each has the codes of several rows, the first in its low bits. */
typedef struct {
  size_t k, n;
  size_t bits; /* 2, 4 or 8 */
  size_t block_size, blocks;
  const uint32_t *words;
  const float *scales;
  const float *zeros; /* NULL if all are `zero` */
  float zero;
  const float *table;      /* NULL, or the 16 values of 4-bit codes */
  const int32_t *block_of; /* NULL, or each row's block */
} ol_coded_matrix;

static inline size_t ol_codes_in_word(size_t bits) {
  return 32 / bits;
}

#define OL_CODES_FEW_ROWS ((size_t)4)

typedef struct ol_codes_kernels {
  /* Takes an ol_coded_matrix, and a region within one panel. */
  ol_gather_fn *decode;

  /* The same for a region of the n x k transpose that is at most one panel wide. */
  ol_gather_fn *decode_transposed;

  /* Multiplies up to OL_CODES_FEW_ROWS rows of `a` by one panel, and fills the panel's whole width
   * in `c`. Blocks must start on words, and there must be no `block_of`. */
  void (*multiply)(const ol_coded_matrix *b, size_t panel, size_t rows, const float *a, float *c,
                   size_t c_stride);
} ol_codes_kernels;

#endif
