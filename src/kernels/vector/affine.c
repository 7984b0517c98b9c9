#include "kernels/affine.h"

#include "kernels/simd/simd.h"

/* Enough lanes to fill a vector with bytes. */
#define GROUP (4 * LANES)

/* Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits. */
ALWAYS_INLINE vfloat quantize_vector(size_t left, const float *x, const ol_affine *map, size_t at) {
  vfloat scale = map->varies ? vload_upto(map->scale + at, left) : vsplat(*map->scale);
  vfloat zero = map->varies ? vload_upto(map->zero + at, left) : vsplat(*map->zero);
  vfloat steps = vload_upto(x + at, left) / scale;
  return vmin(vmax(steps, map->low - zero), map->high - zero) + 0x1.8p23f + zero;
}

ALWAYS_INLINE void quantize_group(size_t count, const float *x, const ol_affine *map, size_t at,
                                  size_t size, void *y) {
  uint32_t words[GROUP] = {0};
  UNROLL for (size_t i = 0; i < GROUP; i += LANES) {
    if (i >= count) break;
    vfloat q = quantize_vector(count - i, x, map, at + i);
    memcpy(words + i, &q, sizeof q);
  }
  for (size_t i = 0; i < count; i++) {
    if (size == 1) {
      ((uint8_t *)y)[at + i] = (uint8_t)words[i];
    } else {
      ((uint16_t *)y)[at + i] = (uint16_t)words[i];
    }
  }
}

ALWAYS_INLINE void quantize(size_t n, const float *x, ol_affine map, size_t size, void *y) {
  size_t at = 0;
  if (map.varies) {
    for (; at + GROUP <= n; at += GROUP) quantize_group(GROUP, x, &map, at, size, y);
  } else {
    /* Copies, which the stores cannot change. */
    const float scale = *map.scale, zero = *map.zero;
    const ol_affine shared = {&scale, &zero, false, map.low, map.high};
    for (; at + GROUP <= n; at += GROUP) quantize_group(GROUP, x, &shared, at, size, y);
  }
  if (at < n) quantize_group(n - at, x, &map, at, size, y);
}

static void quantize_8(size_t n, const void *x, const ol_affine *map, void *y) {
  quantize(n, x, *map, 1, y);
}

static void quantize_16(size_t n, const void *x, const ol_affine *map, void *y) {
  quantize(n, x, *map, 2, y);
}

#define DEQUANTIZE(name, type)                                                    \
  static void name(size_t n, const void *x, const ol_affine *map, void *out) {    \
    const type *q = x;                                                            \
    const float *scale = map->scale, *zero = map->zero;                           \
    float *restrict y = out;                                                      \
    if (map->varies) {                                                            \
      for (size_t i = 0; i < n; i++) y[i] = ((float)q[i] - zero[i]) * scale[i];   \
    } else {                                                                      \
      const float one_scale = *scale, one_zero = *zero;                           \
      for (size_t i = 0; i < n; i++) y[i] = ((float)q[i] - one_zero) * one_scale; \
    }                                                                             \
  }

DEQUANTIZE(dequantize_u8, uint8_t)
DEQUANTIZE(dequantize_i8, int8_t)
DEQUANTIZE(dequantize_f32, float)

const ol_affine_kernels ISA_NAME(ol_affine) = {
    .quantize_8 = quantize_8,
    .quantize_16 = quantize_16,
    .dequantize_u8 = dequantize_u8,
    .dequantize_i8 = dequantize_i8,
    .dequantize_f32 = dequantize_f32,
};
