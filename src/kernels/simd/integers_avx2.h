/* Include integers.h instead. */
#ifndef OL_KERNELS_SIMD_INTEGERS_AVX2_H
#define OL_KERNELS_SIMD_INTEGERS_AVX2_H

ALWAYS_INLINE vuint vload_pairs(const int8_t *from) {
  return (vuint)_mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)from));
}

/* In assembly for the same reason as vaccumulate. */
ALWAYS_INLINE void vaccumulate_pairs(vuint *sum, vuint a, vuint b) {
  vuint total = *sum;
  vuint products;
  __asm__ volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                   : "+x"(total), "=&x"(products)
                   : "x"(a), "x"(b));
  *sum = total;
}

ALWAYS_INLINE vuint vload_bytes(const uint8_t *from) {
  return (vuint)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from));
}

ALWAYS_INLINE void vstore_bytes(uint8_t *to, vuint v) {
  __m128i halves =
      _mm_packs_epi32(_mm256_castsi256_si128((__m256i)v), _mm256_extracti128_si256((__m256i)v, 1));
  _mm_storel_epi64((void *)to, _mm_packus_epi16(halves, halves));
}

ALWAYS_INLINE vfloat vlookup(const float *table, vuint index) {
  vfloat low = _mm256_permutevar8x32_ps(_mm256_loadu_ps(table), (__m256i)index);
  vfloat high = _mm256_permutevar8x32_ps(_mm256_loadu_ps(table + LANES), (__m256i)index);
  return _mm256_blendv_ps(low, high, (__m256)(index << 28));
}

#endif
