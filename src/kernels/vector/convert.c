/* The compiler vectorizes these loops, which is why they choose by masks and never branch. */
#include "kernels/convert.h"

#include "kernels/simd/simd.h"

ALWAYS_INLINE uint32_t bits_of(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

ALWAYS_INLINE float float_of(uint32_t bits) {
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

ALWAYS_INLINE uint32_t choose(bool condition, uint32_t a, uint32_t b) {
  uint32_t mask = 0 - (uint32_t)condition;
  return (a & mask) | (b & ~mask);
}

enum { F32_INFINITY = 0x7f800000, F16_INFINITY = 0x7c00, F16_REBIAS = (127 - 15) << 23 };

ALWAYS_INLINE float decode_f16(uint32_t code) {
  int32_t rest = (int32_t)(code & 0x7fff);
  uint32_t bits = ((uint32_t)rest << 13) + F16_REBIAS;
  bits = choose(rest >= F16_INFINITY, bits | F32_INFINITY, bits);
  bits = choose(rest < 0x400, bits_of((float)rest * 0x1p-24f), bits);
  return float_of(bits | (code & 0x8000) << 16);
}

ALWAYS_INLINE uint16_t encode_f16(float x) {
  uint32_t rest = bits_of(x) & INT32_MAX;
  uint32_t code = (rest - F16_REBIAS + 0xfff + (rest >> 13 & 1)) >> 13;

  /* The last place of 0.5 is that of a subnormal float16, so the addition rounds. */
  code = choose(rest < bits_of(0x1p-14f), bits_of(float_of(rest) + 0.5f) - bits_of(0.5f), code);
  code = choose(rest >= bits_of(0x1p16f), F16_INFINITY, code);
  code = choose(rest > F32_INFINITY, F16_INFINITY | 0x200, code);
  return (uint16_t)(code | (bits_of(x) >> 16 & 0x8000));
}

ALWAYS_INLINE uint16_t encode_bf16(float x) {
  uint32_t bits = bits_of(x);
  bool is_nan = (bits & INT32_MAX) > F32_INFINITY;
  return (uint16_t)(choose(is_nan, bits | 0x400000, bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static void f16_to_f32(size_t n, const void *const *in, void *out, const void *params) {
  const uint16_t *x = in[0];
  float *y = out;
  size_t i = 0;
#if defined(__F16C__)
  for (; i + 8 <= n; i += 8) {
    _mm256_storeu_ps(y + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(x + i))));
  }
#elif defined(__aarch64__)
  for (; i + 4 <= n; i += 4) vstore(y + i, vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(x + i))));
#endif
  for (; i < n; i++) y[i] = decode_f16(x[i]);
}

static void f32_to_f16(size_t n, const void *const *in, void *out, const void *params) {
  const float *x = in[0];
  uint16_t *y = out;
  size_t i = 0;
#if defined(__F16C__)
  for (; i + 8 <= n; i += 8) {
    __m128i codes = _mm256_cvtps_ph(_mm256_loadu_ps(x + i), _MM_FROUND_TO_NEAREST_INT);
    _mm_storeu_si128((void *)(y + i), codes);
  }
#elif defined(__aarch64__)
  for (; i + 4 <= n; i += 4) vst1_u16(y + i, vreinterpret_u16_f16(vcvt_f16_f32(vload(x + i))));
#endif
  for (; i < n; i++) y[i] = encode_f16(x[i]);
}

OL_UNARY_LOOP(bf16_to_f32, uint16_t, float, float_of((uint32_t)x << 16))
OL_UNARY_LOOP(f32_to_bf16, float, uint16_t, encode_bf16(x))
OL_UNARY_LOOP(bool_to_f32, uint8_t, float, (float)OL_MIN(x, 1))
OL_UNARY_LOOP(u8_to_f32, uint8_t, float, x)
OL_UNARY_LOOP(i8_to_f32, int8_t, float, x)
OL_UNARY_LOOP(u16_to_f32, uint16_t, float, x)
OL_UNARY_LOOP(i16_to_f32, int16_t, float, x)
OL_UNARY_LOOP(i32_to_f32, int32_t, float, (float)x)

const ol_convert_kernels ISA_NAME(ol_convert) = {
    .to_f32 =
        {
            [ORLOP_FLOAT16] = f16_to_f32,
            [ORLOP_BFLOAT16] = bf16_to_f32,
            [ORLOP_BOOL] = bool_to_f32,
            [ORLOP_UINT8] = u8_to_f32,
            [ORLOP_INT8] = i8_to_f32,
            [ORLOP_UINT16] = u16_to_f32,
            [ORLOP_INT16] = i16_to_f32,
            [ORLOP_INT32] = i32_to_f32,
        },
    .from_f32 = {[ORLOP_FLOAT16] = f32_to_f16, [ORLOP_BFLOAT16] = f32_to_bf16},
};
