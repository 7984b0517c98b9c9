/* The exponential of a vector. */
#ifndef OL_KERNELS_SIMD_EXP_H
#define OL_KERNELS_SIMD_EXP_H

#include "kernels/simd/simd.h"

/* Splits x into n ln 2 + r with |r| <= ln 2 / 2. Returns exp(r), from its Taylor series, whose
 * first missing term is below 6e-9. */
ALWAYS_INLINE vfloat vexp_reduced(vfloat x, vint *n) {
  const vfloat rounder = vsplat(0x1.8p23f); /* adding it leaves an integer in the low bits */
  vfloat shifted = vfma(x, vsplat(1.44269504f), rounder);
  vfloat whole = shifted - rounder;
  *n = (vint)shifted << 10 >> 10;

  /* ln 2 in two parts, the first so short that its product is exact. */
  vfloat r = vfma(whole, vsplat(-0.693359375f), x);
  r = vfma(whole, vsplat(2.12194440e-4f), r);

  vfloat series = vfma(vsplat(1.0f / 5040), r, vsplat(1.0f / 720));
  series = vfma(series, r, vsplat(1.0f / 120));
  series = vfma(series, r, vsplat(1.0f / 24));
  series = vfma(series, r, vsplat(1.0f / 6));
  series = vfma(series, r, vsplat(0.5f));
  series = vfma(series, r, vsplat(1.0f));
  return vfma(series, r, vsplat(1.0f));
}

ALWAYS_INLINE vfloat vpower_of_two(vint exponent) {
  return (vfloat)((exponent + 127) << 23);
}

/* For any x. The power of two is applied in halves, so that results round into the denormals and
 * overflow to infinity as they should. */
ALWAYS_INLINE vfloat vexp(vfloat x) {
  vint n;
  vfloat reduced = vexp_reduced(vclamp(x, vsplat(-104.0f), vsplat(89.0f)), &n);
  return reduced * vpower_of_two(n >> 1) * vpower_of_two(n - (n >> 1));
}

/* For x <= 0 or NaN, and faster. Gives 0 where the result would be near or in the denormals. */
ALWAYS_INLINE vfloat vexp_nonpositive(vfloat x) {
  const vfloat lowest = vsplat(-87.0f);
  vint n;
  vfloat reduced = vexp_reduced(vmax(lowest, x), &n);
  return (vfloat)((vint)(reduced * vpower_of_two(n)) & ~(x < lowest));
}

#endif
