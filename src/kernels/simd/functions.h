/* Elementary functions and activations of a vector. kernels/unary.h states their errors.
 *
 * The polynomials are minimax fits on the ranges given, with the highest power first. */
#ifndef OL_KERNELS_SIMD_FUNCTIONS_H
#define OL_KERNELS_SIMD_FUNCTIONS_H

#include <float.h>
#include <math.h>

#include "kernels/simd/exp.h"

ALWAYS_INLINE vfloat vpolynomial(vfloat x, const float *coefficients, size_t count) {
  vfloat sum = vsplat(coefficients[0]);
  UNROLL for (size_t i = 1; i < count; i++) sum = vfma(sum, x, vsplat(coefficients[i]));
  return sum;
}

/* `magnitude` must not be negative. */
ALWAYS_INLINE vfloat vwith_sign(vfloat magnitude, vfloat sign) {
  return (vfloat)((vint)magnitude | ((vint)sign & INT32_MIN));
}

/* `v` where the mask is set, and otherwise 0. */
ALWAYS_INLINE vfloat vkeep(vint mask, vfloat v) {
  return (vfloat)((vint)v & mask);
}

/* Unlike vmax and vmin, these give NaN if either operand is. */
ALWAYS_INLINE vfloat vmaximum(vfloat a, vfloat b) {
  return (vfloat)((vint)vmax(a, b) | (a != a));
}

ALWAYS_INLINE vfloat vminimum(vfloat a, vfloat b) {
  return (vfloat)((vint)vmin(a, b) | (a != a));
}

/* Ties go to even. */
ALWAYS_INLINE vfloat vround(vfloat x) {
  vfloat size = vabs(x);
  return vwith_sign(vselect(size < 0x1p23f, size + 0x1p23f - 0x1p23f, size), x);
}

ALWAYS_INLINE vfloat vfloor(vfloat x) {
  vfloat nearest = vround(x);
  return nearest - vkeep(nearest > x, vsplat(1.0f));
}

/* With x = 2^n (1 + f) and s = f / (2 + f), log(1 + f) is 2 atanh(s), whose series is short. */
ALWAYS_INLINE vfloat vlog(vfloat x) {
  static const float series[] = {2.0f / 9, 2.0f / 7, 2.0f / 5, 2.0f / 3};
  const int32_t root_half = 0x3f3504f3;
  vint denormal = x < FLT_MIN;
  vint bits = (vint)vabs(vselect(denormal, x * 0x1p23f, x)) - root_half;
  vfloat n = __builtin_convertvector((bits >> 23) - (denormal & 23), vfloat);
  vfloat f = (vfloat)((bits & 0x7fffff) + root_half) - 1.0f;

  vfloat s = f / (2.0f + f);
  vfloat rest = s * s * vpolynomial(s * s, series, OL_COUNT(series));
  vfloat small = vfma(s, rest - f, n * -2.12194440e-4f) + f;
  vfloat y = vfma(n, vsplat(0.693359375f), small);

  y = vselect(x < INFINITY, y, x);
  y = vselect(x == 0.0f, vsplat(-INFINITY), y);
  return vselect(x < 0.0f, vsplat(NAN), y);
}

/* What the inner sum rounds away is added back. */
ALWAYS_INLINE vfloat vlog1p(vfloat x) {
  vfloat sum = 1.0f + x;
  vfloat lost = vkeep((sum > 0.0f) & (sum < INFINITY), (x - (sum - 1.0f)) / sum);
  return vwith_sign(vabs(vlog(sum) + lost), x);
}

ALWAYS_INLINE vfloat vexpm1(vfloat x) {
  /* The Taylor series of (exp(x) - 1 - x) / x^2, for |x| <= 1. */
  static const float series[] = {
      1.0f / 39916800.0f, 1.0f / 3628800, 1.0f / 362880, 1.0f / 40320, 1.0f / 5040,
      1.0f / 720,         1.0f / 120,     1.0f / 24,     1.0f / 6,     0.5f};
  vfloat near = vfma(x * x, vpolynomial(x, series, OL_COUNT(series)), x);
  return vwith_sign(vabs(vselect(vabs(x) < 1.0f, near, vexp(x) - 1.0f)), x);
}

/* sin(x + turns * pi / 2), for 0 or 1 quarter turns. Multiples of pi / 2 are taken off in float64,
 * which is exact enough below 2^20. The C library takes the rare arguments above that. */
ALWAYS_INLINE vfloat vturned_sine(vfloat x, int turns) {
  /* The Taylor series of (sin(r) - r) / r^3 and (cos(r) - 1) / r^2 in r^2. */
  static const float odd[] = {1.0f / 362880, -1.0f / 5040, 1.0f / 120, -1.0f / 6};
  static const float even[] = {-1.0f / 3628800, 1.0f / 40320, -1.0f / 720, 1.0f / 24, -0.5f};
  typedef double vdouble __attribute__((vector_size(2 * sizeof(vfloat))));
  const double quarter_high = 0x1.921fb544p0, quarter_low = 0x1.0b4611a626331p-34;

  vfloat shifted = vfma(x, vsplat((float)M_2_PI), vsplat(0x1.8p23f));
  vdouble whole = __builtin_convertvector(shifted - 0x1.8p23f, vdouble);
  vdouble rest = __builtin_convertvector(x, vdouble) - whole * quarter_high - whole * quarter_low;
  vfloat r = __builtin_convertvector(rest, vfloat), square = r * r;
  vfloat sine = r * vfma(square, vpolynomial(square, odd, OL_COUNT(odd)), vsplat(1.0f));
  vfloat cosine = vfma(square, vpolynomial(square, even, OL_COUNT(even)), vsplat(1.0f));

  vint quadrant = ((vint)shifted & 3) + turns;
  vfloat y = vselect((quadrant & 1) != 0, cosine, sine);
  y = vselect((quadrant & 2) != 0, -y, y);

  vfloat large = vkeep(vabs(x) > 0x1p20f, vsplat(1.0f));
  if (__builtin_expect(vsum(large) == 0, 1)) return y;
  for (size_t i = 0; i < LANES; i++) {
    if (large[i] != 0) y[i] = turns ? cosf(x[i]) : sinf(x[i]);
  }
  return y;
}

ALWAYS_INLINE vfloat vsin(vfloat x) {
  return vturned_sine(x, 0);
}

ALWAYS_INLINE vfloat vcos(vfloat x) {
  return vturned_sine(x, 1);
}

ALWAYS_INLINE vfloat verf(vfloat x) {
  /* erf(x) / x - 1 in x^2, for |x| <= 1. */
  static const float inner[] = {7.88912294e-05f, -0.000802084222f, 0.00518953567f, -0.0268544443f,
                                0.112836003f,    -0.37612626f,     0.128379166f};
  /* log(erfc(x)) on [1, 4]. */
  static const float outer[] = {0.000185574361f, -0.00293961074f, 0.021805333f,    -0.103037402f,
                                -0.638225615f,   -1.12704003f,    -0.000353713956f};
  vfloat size = vmin(vsplat(4.0f), vabs(x));
  vfloat near = vfma(size, vpolynomial(size * size, inner, OL_COUNT(inner)), size);
  vfloat far = 1.0f - vexp_nonpositive(vpolynomial(size, outer, OL_COUNT(outer)));
  return vwith_sign(vselect(size >= 1.0f, far, near), x);
}

ALWAYS_INLINE vfloat vtanh(vfloat x) {
  /* (tanh(x) - x) / x^3 in x^2, for |x| <= 0.625. */
  static const float inner[] = {-0.00572163379f, 0.0206552222f, -0.0537451468f, 0.133315146f,
                                -0.333332837f};
  vfloat size = vabs(x);
  vfloat square = size * size;
  vfloat near = vfma(size * square, vpolynomial(square, inner, OL_COUNT(inner)), size);
  vfloat power = vexp_nonpositive(-2.0f * size);
  return vwith_sign(vselect(size >= 0.625f, (1.0f - power) / (1.0f + power), near), x);
}

ALWAYS_INLINE vfloat vsigmoid(vfloat x) {
  vfloat power = vexp_nonpositive(-vabs(x));
  return vselect(x < 0.0f, power, vsplat(1.0f)) / (1.0f + power);
}

/* max(x, 0) + log(1 + exp(-|x|)), with what the inner sum rounds away added back. */
ALWAYS_INLINE vfloat vsoftplus(vfloat x) {
  vfloat power = vexp_nonpositive(-vabs(x));
  vfloat sum = 1.0f + power;
  return vmax(vzero(), x) + (vlog(sum) + (power - (sum - 1.0f)) / sum);
}

/* 2^x for |x| < 126. */
ALWAYS_INLINE vfloat vexp2_moderate(vfloat x) {
  /* 2^x on [-0.5, 0.5]. */
  static const float fit[] = {0.00132764713f, 0.00967554189f, 0.0555071309f,
                              0.240221202f,   0.693146944f,   1.00000012f};
  const float rounder = 0x1.8p23f + 127; /* adding it leaves a biased exponent in the low bits */
  vfloat shifted = x + rounder;
  return vpolynomial(x - (shifted - rounder), fit, OL_COUNT(fit)) * (vfloat)((vint)shifted << 23);
}

/* Beyond this many deviations, the normal distribution's tail counts as 0. */
#define NORMAL_LIMIT 6.5f

/* The chance that a standard normal variable exceeds t, for 0 <= t <= NORMAL_LIMIT. One polynomial
 * for its logarithm covers the range, so there is no division and no second case. */
ALWAYS_INLINE vfloat vnormal_tail(vfloat t) {
  static const float log2_tail[] = {3.17070117e-05f, -0.000745718018f, 0.00796530768f,
                                    -0.0531831942f,  -0.45896703f,     -1.15113509f,
                                    -0.999999464f};
  return vexp2_moderate(vpolynomial(t, log2_tail, OL_COUNT(log2_tail)));
}

ALWAYS_INLINE vfloat vgelu(vfloat x) {
  vfloat t = vmin(vsplat(NORMAL_LIMIT), vabs(x));
  return vfma(vkeep(t < NORMAL_LIMIT, -t), vnormal_tail(t), vmax(vzero(), x));
}

ALWAYS_INLINE vfloat vgelu_slope(vfloat x) {
  vfloat t = vmin(vsplat(NORMAL_LIMIT), vabs(x));
  vfloat density = 0.398942280f * vexp2_moderate(-0.721347520f * t * t);
  vfloat at_minus_t = vkeep(t != NORMAL_LIMIT, vfma(-t, density, vnormal_tail(t)));
  return vselect(x < 0.0f, at_minus_t, 1.0f - at_minus_t);
}

/* Gelu's tanh form is x * sigmoid(x * (LINEAR + CUBIC * x^2)). The sigmoid is 0 or 1 at LIMIT. */
#define GELU_LINEAR 1.59576912f
#define GELU_CUBIC 0.0713548163f
#define GELU_LIMIT 10.0f

ALWAYS_INLINE vfloat vgelu_gate(vfloat x) {
  return vsigmoid(x * vfma(x * x, vsplat(GELU_CUBIC), vsplat(GELU_LINEAR)));
}

ALWAYS_INLINE vfloat vgelu_tanh(vfloat x) {
  return vmax(vsplat(-GELU_LIMIT), x) * vgelu_gate(x);
}

ALWAYS_INLINE vfloat vgelu_tanh_slope(vfloat x) {
  vfloat t = vmin(vsplat(GELU_LIMIT), vabs(x));
  vfloat gate = vgelu_gate(-t);
  vfloat inner_slope = vfma(t * t, vsplat(3 * GELU_CUBIC), vsplat(GELU_LINEAR));
  vfloat at_minus_t = vfma(-t * inner_slope, gate * (1.0f - gate), gate);
  return vselect(x < 0.0f, at_minus_t, 1.0f - at_minus_t);
}

#endif
