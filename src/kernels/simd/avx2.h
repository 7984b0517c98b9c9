/* AVX2 with FMA. Include simd.h instead. */
#ifndef OL_KERNELS_SIMD_AVX2_H
#define OL_KERNELS_SIMD_AVX2_H

#include <immintrin.h>

#define LANES ((size_t)8)
#define REGISTERS 16
#define ISA_NAME(name) name##_avx2

typedef float vfloat __attribute__((vector_size(32)));
typedef int32_t vint __attribute__((vector_size(32)));

ALWAYS_INLINE vfloat vsplat(float x) {
  return _mm256_set1_ps(x);
}

ALWAYS_INLINE vfloat vload_part(const float *from, size_t count) {
  vint wanted = (vint){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)count;
  return _mm256_maskload_ps(from, (__m256i)wanted);
}

/* A masked store takes dozens of cycles on AMD's cores. */
ALWAYS_INLINE void vstore_part(float *to, vfloat v, size_t count) {
  __m128 part = _mm256_castps256_ps128(v);
  if (count & 4) {
    _mm_storeu_ps(to, part);
    part = _mm256_extractf128_ps(v, 1);
    to += 4;
  }
  if (count & 2) {
    memcpy(to, &part, 2 * sizeof(float));
    part = _mm_movehl_ps(part, part);
    to += 2;
  }
  if (count & 1) _mm_store_ss(to, part);
}

ALWAYS_INLINE vfloat vfma(vfloat a, vfloat b, vfloat c) {
  return _mm256_fmadd_ps(a, b, c);
}

/* Left to choose among the instruction's three forms, GCC rotates the sums through the registers,
 * and spills some. */
ALWAYS_INLINE void vaccumulate(vfloat *sum, vfloat a, vfloat b) {
  vfloat total = *sum;
  __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(total) : "x"(a), "x"(b));
  *sum = total;
}

ALWAYS_INLINE vfloat vmax(vfloat a, vfloat b) {
  return _mm256_max_ps(a, b);
}

ALWAYS_INLINE vfloat vmin(vfloat a, vfloat b) {
  return _mm256_min_ps(a, b);
}

ALWAYS_INLINE vfloat vselect(vint mask, vfloat a, vfloat b) {
  return _mm256_blendv_ps(b, a, (__m256)mask);
}

ALWAYS_INLINE vfloat vsqrt(vfloat a) {
  return _mm256_sqrt_ps(a);
}

ALWAYS_INLINE void vtranspose(vfloat rows[LANES]) {
  vfloat pairs[LANES];
  vfloat quads[LANES];
  UNROLL for (size_t i = 0; i < LANES; i += 2) {
    pairs[i] = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
    pairs[i + 1] = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
  }
  UNROLL for (size_t i = 0; i < LANES; i += 4) {
    quads[i] = _mm256_shuffle_ps(pairs[i], pairs[i + 2], 0x44);
    quads[i + 1] = _mm256_shuffle_ps(pairs[i], pairs[i + 2], 0xee);
    quads[i + 2] = _mm256_shuffle_ps(pairs[i + 1], pairs[i + 3], 0x44);
    quads[i + 3] = _mm256_shuffle_ps(pairs[i + 1], pairs[i + 3], 0xee);
  }
  UNROLL for (size_t i = 0; i < 4; i++) {
    rows[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
    rows[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
  }
}

#endif
