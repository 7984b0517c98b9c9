/* What the quantized kernels need beyond simd.h. Each instruction set supplies:
 *
 *   vload_pairs(p)              2 * LANES signed bytes, as a pair of int16 in each lane
 *   vaccumulate_pairs(s, a, b)  *s += the dot products of the lanes' pairs, which wraps around
 *   vload_bytes(p)              LANES unsigned bytes, one in each lane
 *   vstore_bytes(p, v)          of lanes that lie from 0 to 255
 *   vlookup(table, v)           table[v], in a table of 16
 *
 * One that multiplies signed bytes as they are also defines HAS_QUADS, and:
 *
 *   vload_quads(p)              4 * LANES signed bytes, four in each lane
 *   vaccumulate_quads(s, a, b)  *s += the dot products of the lanes' bytes, which wraps around */
#ifndef OL_KERNELS_SIMD_INTEGERS_H
#define OL_KERNELS_SIMD_INTEGERS_H

#include "kernels/simd/simd.h"

typedef uint32_t vuint __attribute__((vector_size(sizeof(vint))));

#if defined(OL_ISA_AVX512)
#include "kernels/simd/integers_avx512.h"
#elif defined(OL_ISA_AVX2)
#include "kernels/simd/integers_avx2.h"
#elif defined(__aarch64__)
#include "kernels/simd/integers_neon.h"
#else
#include "kernels/simd/integers_baseline.h"
#endif

/* *s += a * b, where the lanes of `a` lie from 0 to 255, and those of `b` fit an int16. */
ALWAYS_INLINE void vaccumulate_small(vuint *sum, vuint a, vuint b) {
#if defined(__x86_64__)
  vaccumulate_pairs(sum, a, b); /* faster there; the second half of b meets a 0 */
#else
  *sum += a * b;
#endif
}

/* 32 bits from anywhere, in every lane. */
ALWAYS_INLINE vuint vsplat_word(const void *from) {
  uint32_t word;
  memcpy(&word, from, sizeof word);
  return (vuint){0} + word;
}

ALWAYS_INLINE vuint vload_words(const void *from, size_t left) {
  return (vuint)vload_upto(from, left);
}

ALWAYS_INLINE void vstore_words(void *to, vuint v, size_t left) {
  vstore_upto(to, (vfloat)v, left);
}

ALWAYS_INLINE vuint vload_bytes_upto(const uint8_t *from, size_t left) {
  if (__builtin_expect(left >= LANES, 1)) return vload_bytes(from);
  uint8_t bytes[LANES] = {0};
  for (size_t i = 0; i < left; i++) bytes[i] = from[i];
  return vload_bytes(bytes);
}

ALWAYS_INLINE void vstore_bytes_upto(uint8_t *to, vuint v, size_t left) {
  if (__builtin_expect(left >= LANES, 1)) {
    vstore_bytes(to, v);
  } else {
    for (size_t i = 0; i < left; i++) to[i] = (uint8_t)v[i];
  }
}

/* The lanes count as signed. */
ALWAYS_INLINE vfloat vto_float(vuint v) {
  return __builtin_convertvector((vint)v, vfloat);
}

#endif
