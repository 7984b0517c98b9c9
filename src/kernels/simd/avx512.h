/* AVX-512 with its BW, DQ, VL and VNNI parts. Include simd.h instead. */
#ifndef OL_KERNELS_SIMD_AVX512_H
#define OL_KERNELS_SIMD_AVX512_H

#include <immintrin.h>

#define LANES ((size_t)16)
#define REGISTERS 32
#define ISA_NAME(name) name##_avx512

typedef float vfloat __attribute__((vector_size(64)));
typedef int32_t vint __attribute__((vector_size(64)));

ALWAYS_INLINE vfloat vsplat(float x) {
  return _mm512_set1_ps(x);
}

ALWAYS_INLINE __mmask16 first_lanes(size_t count) {
  return (__mmask16)((1U << count) - 1);
}

ALWAYS_INLINE vfloat vload_part(const float *from, size_t count) {
  return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

ALWAYS_INLINE void vstore_part(float *to, vfloat v, size_t count) {
  _mm512_mask_storeu_ps(to, first_lanes(count), v);
}

ALWAYS_INLINE vfloat vfma(vfloat a, vfloat b, vfloat c) {
  return _mm512_fmadd_ps(a, b, c);
}

/* In assembly, or GCC would move the sums from register to register. */
ALWAYS_INLINE void vaccumulate(vfloat *sum, vfloat a, vfloat b) {
  vfloat total = *sum;
#if defined(OL_EMULATED)
  total = vfma(a, b, total);
#else
  __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(total) : "v"(a), "v"(b));
#endif
  *sum = total;
}

ALWAYS_INLINE vfloat vmax(vfloat a, vfloat b) {
  return _mm512_max_ps(a, b);
}

ALWAYS_INLINE vfloat vmin(vfloat a, vfloat b) {
  return _mm512_min_ps(a, b);
}

ALWAYS_INLINE vfloat vselect(vint mask, vfloat a, vfloat b) {
  return (vfloat)(((vint)a & mask) | ((vint)b & ~mask));
}

ALWAYS_INLINE vfloat vsqrt(vfloat a) {
  return _mm512_sqrt_ps(a);
}

/* Each quarter of four rows is transposed by itself, and then the quarters are. */
ALWAYS_INLINE void vtranspose(vfloat rows[LANES]) {
  vfloat pairs[LANES];
  vfloat quads[LANES];
  UNROLL for (size_t i = 0; i < LANES; i += 2) {
    pairs[i] = _mm512_unpacklo_ps(rows[i], rows[i + 1]);
    pairs[i + 1] = _mm512_unpackhi_ps(rows[i], rows[i + 1]);
  }
  UNROLL for (size_t i = 0; i < LANES; i += 4) {
    quads[i] = _mm512_shuffle_ps(pairs[i], pairs[i + 2], 0x44);
    quads[i + 1] = _mm512_shuffle_ps(pairs[i], pairs[i + 2], 0xee);
    quads[i + 2] = _mm512_shuffle_ps(pairs[i + 1], pairs[i + 3], 0x44);
    quads[i + 3] = _mm512_shuffle_ps(pairs[i + 1], pairs[i + 3], 0xee);
  }
  UNROLL for (size_t i = 0; i < 4; i++) {
    vfloat top_even = _mm512_shuffle_f32x4(quads[i], quads[i + 4], 0x88);
    vfloat top_odd = _mm512_shuffle_f32x4(quads[i], quads[i + 4], 0xdd);
    vfloat bottom_even = _mm512_shuffle_f32x4(quads[i + 8], quads[i + 12], 0x88);
    vfloat bottom_odd = _mm512_shuffle_f32x4(quads[i + 8], quads[i + 12], 0xdd);
    rows[i] = _mm512_shuffle_f32x4(top_even, bottom_even, 0x88);
    rows[i + 4] = _mm512_shuffle_f32x4(top_odd, bottom_odd, 0x88);
    rows[i + 8] = _mm512_shuffle_f32x4(top_even, bottom_even, 0xdd);
    rows[i + 12] = _mm512_shuffle_f32x4(top_odd, bottom_odd, 0xdd);
  }
}

#endif
