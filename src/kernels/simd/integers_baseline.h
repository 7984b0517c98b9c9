/* Include integers.h instead. */
#ifndef OL_KERNELS_SIMD_INTEGERS_BASELINE_H
#define OL_KERNELS_SIMD_INTEGERS_BASELINE_H

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

ALWAYS_INLINE vuint vload_pairs(const int8_t *from) {
  typedef int8_t bytes __attribute__((vector_size(2 * LANES)));
  typedef int16_t pairs __attribute__((vector_size(4 * LANES)));
  bytes v;
  memcpy(&v, from, sizeof v);
  return (vuint) __builtin_convertvector(v, pairs);
}

ALWAYS_INLINE void vaccumulate_pairs(vuint *sum, vuint a, vuint b) {
#if defined(__SSE2__)
  *sum += (vuint)_mm_madd_epi16((__m128i)a, (__m128i)b);
#else
  *sum += (vuint)(((vint)(a << 16) >> 16) * ((vint)(b << 16) >> 16));
  *sum += (vuint)(((vint)a >> 16) * ((vint)b >> 16));
#endif
}

ALWAYS_INLINE vuint vload_bytes(const uint8_t *from) {
  return (vuint){from[0], from[1], from[2], from[3]};
}

ALWAYS_INLINE void vstore_bytes(uint8_t *to, vuint v) {
  UNROLL for (size_t i = 0; i < LANES; i++) to[i] = (uint8_t)v[i];
}

ALWAYS_INLINE vfloat vlookup(const float *table, vuint index) {
  return (vfloat){table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
}

#endif
