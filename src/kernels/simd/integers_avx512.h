/* Include integers.h instead. */
#ifndef OL_KERNELS_SIMD_INTEGERS_AVX512_H
#define OL_KERNELS_SIMD_INTEGERS_AVX512_H

ALWAYS_INLINE vuint vload_pairs(const int8_t *from) {
  return (vuint)_mm512_cvtepi8_epi16(_mm256_loadu_si256((const void *)from));
}

/* In assembly for the same reason as vaccumulate. */
ALWAYS_INLINE void vaccumulate_pairs(vuint *sum, vuint a, vuint b) {
  vuint total = *sum;
#if defined(OL_EMULATED)
  total = (vuint)_mm512_dpwssd_epi32((__m512i)total, (__m512i)a, (__m512i)b);
#else
  __asm__ volatile("vpdpwssd %2, %1, %0" : "+v"(total) : "v"(a), "v"(b));
#endif
  *sum = total;
}

ALWAYS_INLINE vuint vload_bytes(const uint8_t *from) {
  return (vuint)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
}

ALWAYS_INLINE void vstore_bytes(uint8_t *to, vuint v) {
  _mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8((__m512i)v));
}

ALWAYS_INLINE vfloat vlookup(const float *table, vuint index) {
  return _mm512_permutexvar_ps((__m512i)index, _mm512_loadu_ps(table));
}

#endif
