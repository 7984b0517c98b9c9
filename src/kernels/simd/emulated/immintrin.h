/* With ORLOP_SIMDE, the avx512 kernels find this file in place of the compiler's. It gives them
 * SIMDe's portable intrinsics, and stand-ins for those that SIMDe 0.7.4 lacks. */
#ifndef OL_KERNELS_SIMD_EMULATED_IMMINTRIN_H
#define OL_KERNELS_SIMD_EMULATED_IMMINTRIN_H

#define OL_EMULATED
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <string.h>

#define __mmask16 simde__mmask16

#ifndef _mm512_maskz_loadu_ps
static inline __m512 _mm512_maskz_loadu_ps(__mmask16 mask, const float *from) {
  __m512 v = {0};
  for (int i = 0; i < 16; i++) {
    if (mask >> i & 1) memcpy((float *)&v + i, from + i, sizeof(float));
  }
  return v;
}
#endif

#ifndef _mm512_mask_storeu_ps
static inline void _mm512_mask_storeu_ps(float *to, __mmask16 mask, __m512 v) {
  for (int i = 0; i < 16; i++) {
    if (mask >> i & 1) memcpy(to + i, (float *)&v + i, sizeof(float));
  }
}
#endif

#ifndef _mm512_shuffle_f32x4
static inline __m512 _mm512_shuffle_f32x4(__m512 a, __m512 b, int quarters) {
  __m512 v;
  for (int i = 0; i < 16; i++) v[i] = (i < 8 ? a : b)[(quarters >> i / 4 * 2 & 3) * 4 + i % 4];
  return v;
}
#endif

typedef uint8_t emulated_bytes __attribute__((vector_size(16)));
typedef uint32_t emulated_words __attribute__((vector_size(64)));

#ifndef _mm512_cvtepu8_epi32
#define _mm512_cvtepu8_epi32(v) \
  ((__m512i) __builtin_convertvector((emulated_bytes)(v), emulated_words))
#endif

#ifndef _mm512_cvtepi32_epi8
#define _mm512_cvtepi32_epi8(v) \
  ((__m128i) __builtin_convertvector((emulated_words)(v), emulated_bytes))
#endif

#endif
