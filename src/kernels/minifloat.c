#include "kernels/minifloat.h"

#include <math.h>

#include "kernels/double_bits.h"

/* Codes above `largest` are not numbers. */
typedef struct {
  int sign, fraction_bits, bias, largest;
  int infinity, nan; /* 0 if there is none. A `nan` of `sign` takes the place of -0. */
} format;

static const format formats[OL_DTYPE_COUNT] = {
    [ORLOP_FLOAT8E4M3FN] = {0x80, 3, 7, 0x7e, .nan = 0x7f},
    [ORLOP_FLOAT8E4M3FNUZ] = {0x80, 3, 8, 0x7f, .nan = 0x80},
    [ORLOP_FLOAT8E5M2] = {0x80, 2, 15, 0x7b, .infinity = 0x7c, .nan = 0x7e},
    [ORLOP_FLOAT8E5M2FNUZ] = {0x80, 2, 16, 0x7f, .nan = 0x80},
    [ORLOP_FLOAT8E8M0] = {0, 0, 127, 0xfe, .nan = 0xff},
    [ORLOP_FLOAT6E2M3] = {0x20, 3, 1, 0x1f},
    [ORLOP_FLOAT6E3M2] = {0x20, 2, 3, 0x1f},
    [ORLOP_FLOAT4E2M1] = {0x08, 1, 1, 0x07},
};

static inline float decode(const format *f, int code) {
  if (f->nan && code == f->nan) return NAN;
  int rest = code & ~f->sign;
  int exponent = rest >> f->fraction_bits;
  int fraction = rest & ((1 << f->fraction_bits) - 1);
  bool subnormal = exponent == 0 && f->fraction_bits > 0;
  int significand = subnormal ? fraction : fraction + (1 << f->fraction_bits);
  double magnitude =
      significand * ol_power_of_two(exponent + subnormal - f->bias - f->fraction_bits);
  if (rest > f->largest) magnitude = rest == f->infinity ? INFINITY : NAN;
  return (float)copysign(magnitude, -(code & f->sign));
}

static inline int encode(const format *f, bool saturate, double x) {
  int sign = signbit(x) ? f->sign : 0;
  if (isnan(x)) return f->nan ? sign | f->nan : 0;

  /* Adding 2^52 rounds to an integer. A carry out of the significand goes into the exponent. */
  double magnitude = OL_MIN(fabs(x), 0x1p64);
  int exponent = OL_MAX(ol_exponent_of(magnitude), 1 - f->bias);
  double significand = magnitude * ol_power_of_two(f->fraction_bits - exponent) + 0x1p52 - 0x1p52;
  int rest = ((exponent + f->bias - 1) << f->fraction_bits) + (int)significand;
  if (rest == 0 && f->nan == f->sign) return 0;
  if (rest <= f->largest) return sign | rest;
  if (saturate || !f->nan) return sign | f->largest;
  return sign | (f->infinity ? f->infinity : f->nan);
}

static int encode_power(const format *f, ol_rounding rounding, double x) {
  double magnitude = fabs(x);
  if (isnan(x)) return f->nan;
  if (magnitude < ol_power_of_two(-f->bias)) return rounding.saturate ? 0 : f->nan;
  int exponent = ol_exponent_of(magnitude);
  double below = ol_power_of_two(exponent);
  if (rounding.mode == OL_ROUND_UP) exponent += magnitude > below;
  if (rounding.mode == OL_ROUND_NEAREST) exponent += magnitude >= 1.5 * below;
  if (exponent + f->bias <= f->largest) return exponent + f->bias;
  return rounding.saturate ? f->largest : f->nan;
}

float ol_minifloat_overflow(orlop_dtype dtype) {
  const format *f = &formats[dtype];
  float largest = decode(f, f->largest);
  return largest + (largest - decode(f, f->largest - 1)) / 2;
}

void ol_decode_minifloats(orlop_dtype dtype, size_t n, const uint8_t *codes, float *y) {
  const format f = formats[dtype];
  for (size_t i = 0; i < n; i++) y[i] = decode(&f, codes[i]);
}

void ol_encode_minifloats(orlop_dtype dtype, ol_rounding rounding, size_t n, const double *x,
                          uint8_t *codes) {
  const format f = formats[dtype];
  for (size_t i = 0; i < n; i++) {
    codes[i] = (uint8_t)(f.fraction_bits ? encode(&f, rounding.saturate, x[i])
                                         : encode_power(&f, rounding, x[i]));
  }
}
