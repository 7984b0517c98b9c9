/* What the formulas of lower/formulas.c call. The kernel that follows this is written there. */

FUNCTION float gelu_slope(float x) {
  float gate = gelu_gate(x);
  return gate == 0.0f || gate == 1.0f ? gate : gate + x * exp(-0.5f * x * x) * 0.3989422804f;
}

FUNCTION float gelu_tanh_slope(float x) {
  float gate = gelu_tanh_gate(x);
  if (gate == 0.0f || gate == 1.0f) return gate;
  float inner_slope = TANH_FORM_SCALE * (1.0f + 3.0f * TANH_FORM_CUBIC * x * x);
  return gate + x * gate * gelu_tanh_gate(-x) * inner_slope;
}

/* Integers wrap, and a division by 0 gives 0, as on the CPU. */
#define WRAPPED(a, operation, b) ((int64_t)((uint64_t)(a)operation(uint64_t)(b)))

FUNCTION int64_t quotient(int64_t a, int64_t b) {
  if (b == -1) return WRAPPED(0, -, a);
  return b ? a / b : 0;
}

FUNCTION int64_t saturated(float x, int64_t high, int is_signed) {
  int64_t low = is_signed ? -high - 1 : 0;
  if (x != x) return 0;
  if (x <= (float)low) return low;
  return x >= (float)high ? high : (int64_t)x;
}

FUNCTION float from_float16(uint16_t bits) {
  int32_t exponent = bits >> 10 & 31;
  int32_t fraction = bits & 1023;
  float size =
      exponent ? ldexp((float)(fraction + 1024), exponent - 25) : ldexp((float)fraction, -24);
  if (exponent == 31) size = fraction ? NAN : INFINITY;
  return bits >> 15 ? -size : size;
}

/* A carry out of the rounded significand goes into the exponent. */
FUNCTION uint16_t to_float16(float x) {
  uint32_t sign_bit = bits_of_float(x) >> 16 & 0x8000u;
  int32_t exponent = (int32_t)(bits_of_float(x) >> 23 & 255u) - 127;
  if (x != x) return (uint16_t)(sign_bit | 0x7e00u);
  if (exponent > 15) return (uint16_t)(sign_bit | 0x7c00u);
  if (exponent < -14) exponent = -14;
  int32_t significand = (int32_t)rint(ldexp(fabs(x), 10 - exponent));
  return (uint16_t)(sign_bit | (uint32_t)(((exponent + 14) << 10) + significand));
}

FUNCTION float from_bfloat16(uint16_t bits) {
  return float_of_bits((uint32_t)bits << 16);
}

FUNCTION uint16_t to_bfloat16(float x) {
  uint32_t bits = bits_of_float(x);
  return (uint16_t)(x != x ? bits >> 16 | 0x40u : (bits + 0x7fffu + (bits >> 16 & 1u)) >> 16);
}

FUNCTION float from_float64(uint64_t bits) {
  const uint64_t unit = (uint64_t)1 << 52;
  int32_t exponent = (int32_t)(bits >> 52 & 2047u);
  uint64_t fraction = bits & (unit - 1);
  float size = ldexp((float)(unit + fraction), exponent - 1075);
  if (exponent == 2047 && fraction) size = NAN;
  return bits >> 63 ? -size : size;
}
