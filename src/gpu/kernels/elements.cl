/* Elements of any type, as floats or as 64-bit integers. They convert as in kernels/convert.h. */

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

#define ELEMENT(type) ((GLOBAL type *)elements)[i]

FUNCTION int64_t load_integer(GLOBAL char *elements, uint32_t type, int32_t i) {
  switch (type) {
    case TYPE_BOOL:
      return ELEMENT(uint8_t) != 0;
    case TYPE_UINT8:
      return ELEMENT(uint8_t);
    case TYPE_INT8:
      return ELEMENT(int8_t);
    case TYPE_UINT16:
      return ELEMENT(uint16_t);
    case TYPE_INT16:
      return ELEMENT(int16_t);
    case TYPE_UINT32:
      return ELEMENT(uint32_t);
    case TYPE_INT32:
      return ELEMENT(int32_t);
    default:
      return ELEMENT(int64_t);
  }
}

FUNCTION float load_float(GLOBAL char *elements, uint32_t type, int32_t i) {
  switch (type) {
    case TYPE_FLOAT32:
      return ELEMENT(float);
    case TYPE_FLOAT16:
      return from_float16(ELEMENT(uint16_t));
    case TYPE_BFLOAT16:
      return from_bfloat16(ELEMENT(uint16_t));
    case TYPE_FLOAT64:
      return from_float64(ELEMENT(uint64_t));
    default:
      return (float)load_integer(elements, type, i);
  }
}

/* False if the type is none of the floats. */
FUNCTION int store_if_float(GLOBAL char *elements, uint32_t type, uint32_t i, float x) {
  if (type == TYPE_FLOAT32) ELEMENT(float) = x;
  if (type == TYPE_FLOAT16) ELEMENT(uint16_t) = to_float16(x);
  if (type == TYPE_BFLOAT16) ELEMENT(uint16_t) = to_bfloat16(x);
  return type == TYPE_FLOAT32 || type == TYPE_FLOAT16 || type == TYPE_BFLOAT16;
}

FUNCTION uint32_t width_of(uint32_t type) {
  if (type == TYPE_UINT8 || type == TYPE_INT8) return 8;
  if (type == TYPE_UINT16 || type == TYPE_INT16) return 16;
  return type == TYPE_INT64 ? 64 : 32;
}

FUNCTION void store_integer(GLOBAL char *elements, uint32_t type, uint32_t i, int64_t x) {
  if (store_if_float(elements, type, i, (float)x)) return;
  if (type == TYPE_BOOL) {
    ELEMENT(uint8_t) = x != 0;
  } else if (width_of(type) == 8) {
    ELEMENT(uint8_t) = (uint8_t)x;
  } else if (width_of(type) == 16) {
    ELEMENT(uint16_t) = (uint16_t)x;
  } else if (width_of(type) == 32) {
    ELEMENT(uint32_t) = (uint32_t)x;
  } else {
    ELEMENT(int64_t) = x;
  }
}

FUNCTION int64_t saturated(float x, uint32_t type) {
  uint32_t is_signed = type != TYPE_UINT8 && type != TYPE_UINT16 && type != TYPE_UINT32;
  int64_t high = (int64_t)(((uint64_t)1 << (width_of(type) - is_signed)) - 1);
  int64_t low = is_signed ? -high - 1 : 0;
  if (x != x) return 0;
  if (x <= (float)low) return low;
  return x >= (float)high ? high : (int64_t)x;
}

FUNCTION void store_float(GLOBAL char *elements, uint32_t type, uint32_t i, float x) {
  if (store_if_float(elements, type, i, x)) return;
  store_integer(elements, type, i, type == TYPE_BOOL ? x != 0.0f : saturated(x, type));
}
