/* Each type widens exactly to one of three, and those narrow to all, so only an integer
 * above 2^53 can round twice, on its way to bfloat16 or a minifloat. */
#include "kernels/convert.h"

#include <math.h>
#include <string.h>

#include "kernels/double_bits.h"

/* The two 16-bit floats differ only in how many of their bits are the fraction. */
enum { FLOAT16_FRACTION = 10, BFLOAT16_FRACTION = 7 };

static inline double decode_half(uint16_t bits, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  int exponent = (bits & 0x7fff) >> fraction_bits;
  int fraction = bits & ((1 << fraction_bits) - 1);
  int significand = exponent ? fraction + (1 << fraction_bits) : fraction;
  double magnitude = significand * ol_power_of_two(OL_MAX(exponent, 1) - bias - fraction_bits);
  if (exponent > 2 * bias) magnitude = fraction ? NAN : INFINITY;
  return copysign(magnitude, (int16_t)bits);
}

static inline uint16_t encode_half(double x, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const int infinity = (2 * bias + 1) << fraction_bits;
  int sign = signbit(x) ? 0x8000 : 0;
  int exponent = ol_exponent_of(x);
  if (isnan(x)) return (uint16_t)(sign | infinity | 1 << (fraction_bits - 1));
  if (exponent > bias) return (uint16_t)(sign | infinity);

  /* Adding 2^52 rounds to an integer. A carry out of the significand goes into the exponent. */
  exponent = OL_MAX(exponent, 1 - bias);
  double significand = fabs(x) * ol_power_of_two(fraction_bits - exponent) + 0x1p52 - 0x1p52;
  return (uint16_t)(sign | (((exponent + bias - 1) << fraction_bits) + (int)significand));
}

static inline int64_t saturate(double x, int64_t low, int64_t high) {
  if (isnan(x)) return 0;
  if (x <= (double)low) return low;
  return x >= (double)high ? high : (int64_t)x;
}

static inline uint64_t saturate_uint64(double x) {
  if (x >= 0x1p64) return UINT64_MAX;
  return x > 0 ? (uint64_t)x : 0;
}

OL_UNARY_LOOP(widen_f16, uint16_t, double, decode_half(x, FLOAT16_FRACTION))
OL_UNARY_LOOP(widen_bf16, uint16_t, double, decode_half(x, BFLOAT16_FRACTION))
OL_UNARY_LOOP(widen_f32, float, double, x)
OL_UNARY_LOOP(widen_bool, uint8_t, int64_t, x != 0)
OL_UNARY_LOOP(widen_i8, int8_t, int64_t, (int64_t)x)
OL_UNARY_LOOP(widen_u8, uint8_t, int64_t, x)
OL_UNARY_LOOP(widen_i16, int16_t, int64_t, x)
OL_UNARY_LOOP(widen_u16, uint16_t, int64_t, x)
OL_UNARY_LOOP(widen_i32, int32_t, int64_t, x)
OL_UNARY_LOOP(widen_u32, uint32_t, int64_t, x)

OL_UNARY_LOOP(f64_to_f16, double, uint16_t, encode_half(x, FLOAT16_FRACTION))
OL_UNARY_LOOP(f64_to_bf16, double, uint16_t, encode_half(x, BFLOAT16_FRACTION))
OL_UNARY_LOOP(f64_to_f32, double, float, (float)x)
OL_UNARY_LOOP(f64_to_bool, double, uint8_t, x != 0)
OL_UNARY_LOOP(f64_to_i8, double, int8_t, (int8_t)saturate(x, INT8_MIN, INT8_MAX))
OL_UNARY_LOOP(f64_to_u8, double, uint8_t, (uint8_t)saturate(x, 0, UINT8_MAX))
OL_UNARY_LOOP(f64_to_i16, double, int16_t, (int16_t)saturate(x, INT16_MIN, INT16_MAX))
OL_UNARY_LOOP(f64_to_u16, double, uint16_t, (uint16_t)saturate(x, 0, UINT16_MAX))
OL_UNARY_LOOP(f64_to_i32, double, int32_t, (int32_t)saturate(x, INT32_MIN, INT32_MAX))
OL_UNARY_LOOP(f64_to_u32, double, uint32_t, (uint32_t)saturate(x, 0, UINT32_MAX))
OL_UNARY_LOOP(f64_to_i64, double, int64_t, saturate(x, INT64_MIN, INT64_MAX))
OL_UNARY_LOOP(f64_to_u64, double, uint64_t, saturate_uint64(x))

OL_UNARY_LOOP(i64_to_f16, int64_t, uint16_t, encode_half((double)x, FLOAT16_FRACTION))
OL_UNARY_LOOP(u64_to_f16, uint64_t, uint16_t, encode_half((double)x, FLOAT16_FRACTION))
OL_UNARY_LOOP(i64_to_bf16, int64_t, uint16_t, encode_half((double)x, BFLOAT16_FRACTION))
OL_UNARY_LOOP(u64_to_bf16, uint64_t, uint16_t, encode_half((double)x, BFLOAT16_FRACTION))
OL_UNARY_LOOP(i64_to_f32, int64_t, float, (float)x)
OL_UNARY_LOOP(u64_to_f32, uint64_t, float, (float)x)
OL_UNARY_LOOP(i64_to_f64, int64_t, double, (double)x)
OL_UNARY_LOOP(u64_to_f64, uint64_t, double, (double)x)

OL_UNARY_LOOP(any_bit, uint64_t, uint8_t, x != 0)
OL_UNARY_LOOP(low_8, uint64_t, uint8_t, (uint8_t)x)
OL_UNARY_LOOP(low_16, uint64_t, uint16_t, (uint16_t)x)
OL_UNARY_LOOP(low_32, uint64_t, uint32_t, (uint32_t)x)
OL_UNARY_LOOP(copy_64, uint64_t, uint64_t, x)

/* NULL where the type is the wide one itself. */
static const struct {
  ol_loop_fn *widen, *from_f64, *from_i64, *from_u64;
} loops[OL_DTYPE_COUNT] = {
    [ORLOP_FLOAT16] = {widen_f16, f64_to_f16, i64_to_f16, u64_to_f16},
    [ORLOP_BFLOAT16] = {widen_bf16, f64_to_bf16, i64_to_bf16, u64_to_bf16},
    [ORLOP_FLOAT32] = {widen_f32, f64_to_f32, i64_to_f32, u64_to_f32},
    [ORLOP_FLOAT64] = {NULL, NULL, i64_to_f64, u64_to_f64},
    [ORLOP_BOOL] = {widen_bool, f64_to_bool, any_bit, any_bit},
    [ORLOP_INT8] = {widen_i8, f64_to_i8, low_8, low_8},
    [ORLOP_UINT8] = {widen_u8, f64_to_u8, low_8, low_8},
    [ORLOP_INT16] = {widen_i16, f64_to_i16, low_16, low_16},
    [ORLOP_UINT16] = {widen_u16, f64_to_u16, low_16, low_16},
    [ORLOP_INT32] = {widen_i32, f64_to_i32, low_32, low_32},
    [ORLOP_UINT32] = {widen_u32, f64_to_u32, low_32, low_32},
    [ORLOP_INT64] = {NULL, f64_to_i64, NULL, copy_64},
    [ORLOP_UINT64] = {NULL, f64_to_u64, copy_64, NULL},
};

orlop_dtype ol_wide_dtype(orlop_dtype dtype) {
  if (ol_dtype_in(dtype, OL_FLOAT_TYPES | OL_HALF_TYPES | OL_MINIFLOAT_TYPES)) return ORLOP_FLOAT64;
  return dtype == ORLOP_UINT64 ? ORLOP_UINT64 : ORLOP_INT64;
}

static ol_loop_fn *narrowing(orlop_dtype wide, orlop_dtype to) {
  if (wide == ORLOP_FLOAT64) return loops[to].from_f64;
  return wide == ORLOP_INT64 ? loops[to].from_i64 : loops[to].from_u64;
}

static ol_loop_fn *vector_loop(const ol_convert_kernels *kernels, orlop_dtype from,
                               orlop_dtype to) {
  if (!kernels) return NULL;
  if (from == ORLOP_FLOAT32) return kernels->from_f32[to];
  return to == ORLOP_FLOAT32 ? kernels->to_f32[from] : NULL;
}

#define BLOCK ((size_t)256)

/* Between the types that `loops` lists. */
static void convert_ordinary(const ol_convert_kernels *kernels, size_t n, orlop_dtype from,
                             const void *x, orlop_dtype to, void *y) {
  size_t from_size = ol_dtype_size(from), to_size = ol_dtype_size(to);
  if (from == to) {
    memmove(y, x, n * to_size);
    return;
  }
  ol_loop_fn *direct = vector_loop(kernels, from, to);
  if (direct) {
    direct(n, &x, y, NULL);
    return;
  }
  ol_loop_fn *widen = loops[from].widen;
  ol_loop_fn *narrow = narrowing(ol_wide_dtype(from), to);
  if (!widen || !narrow) {
    (widen ? widen : narrow)(n, &x, y, NULL);
    return;
  }
  union {
    double floats[BLOCK];
    int64_t integers[BLOCK];
  } block;
  const void *wide = &block;
  for (size_t done = 0; done < n; done += BLOCK) {
    size_t count = OL_MIN(BLOCK, n - done);
    const void *part = (const char *)x + done * from_size;
    widen(count, &part, &block, NULL);
    narrow(count, &wide, (char *)y + done * to_size, NULL);
  }
}

static bool is_packed_signed(orlop_dtype dtype) {
  return dtype == ORLOP_INT4 || dtype == ORLOP_INT2;
}

/* Four codes fill whole bytes at any width. A constant `bits` lets these loops be unrolled. */
static inline void unpack_codes(size_t n, size_t bits, const uint8_t *x, uint8_t *codes) {
  for (size_t group = 0; group < ol_ceil_div(n, 4); group++) {
    uint32_t word = 0;
    for (size_t i = 0; i < bits / 2; i++) word |= (uint32_t)x[group * (bits / 2) + i] << 8 * i;
    for (size_t i = 0; i < 4; i++) codes[group * 4 + i] = word >> i * bits & ((1u << bits) - 1);
  }
}

/* Gives each of up to BLOCK elements a byte, and extends the signs of integers. */
static void unpack(orlop_dtype dtype, size_t n, const void *x, uint8_t *codes) {
  size_t bits = ol_dtype_bits(dtype);
  uint8_t padded[BLOCK] = {0};
  memcpy(padded, x, ol_ceil_div(n * bits, 8));
  if (bits == 4) {
    unpack_codes(n, 4, padded, codes);
  } else {
    unpack_codes(n, bits, padded, codes);
  }
  if (!is_packed_signed(dtype)) return;
  const uint8_t sign = (uint8_t)(1u << (bits - 1));
  for (size_t i = 0; i < n; i++) codes[i] = (uint8_t)((codes[i] ^ sign) - sign);
}

static void pack(size_t bits, size_t n, const uint8_t *codes, uint8_t *y) {
  uint32_t pending = 0;
  size_t filled = 0;
  for (size_t i = 0; i < n; i++) {
    pending |= (codes[i] & ((1u << bits) - 1)) << filled;
    filled += bits;
    if (filled < 8) continue;
    *y++ = (uint8_t)pending;
    pending >>= 8;
    filled -= 8;
  }
  if (filled) *y = (uint8_t)pending;
}

static void clear_unfit(orlop_dtype dtype, size_t n, uint8_t *codes) {
  unsigned count = 1u << ol_dtype_bits(dtype), below_zero = is_packed_signed(dtype) ? count / 2 : 0;
  for (size_t i = 0; i < n; i++) codes[i] = (uint8_t)(codes[i] + below_zero) < count ? codes[i] : 0;
}

/* Up to BLOCK elements, by way of ordinary types that hold the small ones. */
static void convert_small(const ol_conversion *how, size_t n, const void *x, void *y) {
  uint8_t codes[BLOCK] = {0};
  float decoded[BLOCK];
  orlop_dtype from = how->from;
  if (ol_dtype_in(how->from, OL_PACKED_TYPES)) {
    unpack(how->from, n, x, codes);
    x = codes;
    from = ORLOP_INT8;
  }
  if (ol_dtype_in(how->from, OL_MINIFLOAT_TYPES)) {
    ol_decode_minifloats(how->from, n, x, decoded);
    x = decoded;
    from = ORLOP_FLOAT32;
  }
  bool packs = ol_dtype_in(how->to, OL_PACKED_TYPES);
  void *unpacked = packs ? codes : y;
  if (ol_dtype_in(how->to, OL_MINIFLOAT_TYPES)) {
    double wide[BLOCK];
    convert_ordinary(how->kernels, n, from, x, ORLOP_FLOAT64, wide);
    ol_encode_minifloats(how->to, how->rounding, n, wide, unpacked);
  } else {
    convert_ordinary(how->kernels, n, from, x, packs ? ORLOP_INT8 : how->to, unpacked);
    if (packs && ol_wide_dtype(from) == ORLOP_FLOAT64) clear_unfit(how->to, n, codes);
  }
  if (packs) pack(ol_dtype_bits(how->to), n, codes, y);
}

void ol_convert_with(const ol_conversion *how, size_t n, const void *x, void *y) {
  const ol_dtypes small = OL_FLOAT8_TYPES | OL_PACKED_TYPES;
  if (!ol_dtype_in(how->from, small) && !ol_dtype_in(how->to, small)) {
    convert_ordinary(how->kernels, n, how->from, x, how->to, y);
    return;
  }
  for (size_t done = 0; done < n; done += BLOCK) {
    convert_small(how, OL_MIN(BLOCK, n - done),
                  (const char *)x + ol_element_offset(how->from, done),
                  (char *)y + ol_element_offset(how->to, done));
  }
}

void ol_convert(size_t n, orlop_dtype from, const void *x, orlop_dtype to, void *y) {
  ol_convert_with(&(ol_conversion){.from = from, .to = to}, n, x, y);
}
