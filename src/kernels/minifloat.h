/* The floats of 8 bits or fewer. Here each code has a byte to itself. */
#ifndef OL_KERNELS_MINIFLOAT_H
#define OL_KERNELS_MINIFLOAT_H

#include "tensor/dtype.h"

#define OL_MINIFLOAT_TYPES \
  (OL_FLOAT8_TYPES | OL_BIT(ORLOP_FLOAT6E2M3) | OL_BIT(ORLOP_FLOAT6E3M2) | OL_BIT(ORLOP_FLOAT4E2M1))

/* For float8_e8m0fnu, which holds only powers of two. The others round ties to even. */
typedef enum { OL_ROUND_UP, OL_ROUND_DOWN, OL_ROUND_NEAREST } ol_round_mode;

typedef struct {
  /* Whether what is too large becomes the largest number, rather than infinity or NaN. A type that
   * has neither always saturates, and turns NaN into 0. */
  bool saturate;
  ol_round_mode mode;
} ol_rounding;

/* The magnitude from which rounding passes the largest number: half a step beyond that. */
float ol_minifloat_overflow(orlop_dtype dtype);

void ol_decode_minifloats(orlop_dtype dtype, size_t n, const uint8_t *codes, float *y);
void ol_encode_minifloats(orlop_dtype dtype, ol_rounding rounding, size_t n, const double *x,
                          uint8_t *codes);

#endif
