/* NEON, which every AArch64 CPU has, so the baseline there is built on it too. The set called
 * `neon` adds the dot products of bytes. Include simd.h instead. */
#ifndef OL_KERNELS_SIMD_NEON_H
#define OL_KERNELS_SIMD_NEON_H

#include <arm_neon.h>

#define LANES ((size_t)4)
#define REGISTERS 32
#if defined(OL_ISA_NEON)
#define ISA_NAME(name) name##_neon
#else
#define ISA_NAME(name) name##_baseline
#endif

typedef float vfloat __attribute__((vector_size(16)));
typedef int32_t vint __attribute__((vector_size(16)));

ALWAYS_INLINE vfloat vsplat(float x) {
  return vdupq_n_f32(x);
}

/* Through memcpy, since callers also move integers this way. */
ALWAYS_INLINE vfloat vload_part(const float *from, size_t count) {
  float32x2_t pair = {0};
  float odd = 0;
  if (count & 1) memcpy(&odd, from + (count & 2), sizeof odd);
  if (!(count & 2)) return (vfloat){odd, 0, 0, 0};
  memcpy(&pair, from, sizeof pair);
  return vcombine_f32(pair, (float32x2_t){odd, 0});
}

ALWAYS_INLINE void vstore_part(float *to, vfloat v, size_t count) {
  float32x2_t pair = vget_low_f32(v);
  float odd = count & 2 ? v[2] : v[0];
  if (count & 2) memcpy(to, &pair, sizeof pair);
  if (count & 1) memcpy(to + (count & 2), &odd, sizeof odd);
}

ALWAYS_INLINE vfloat vfma(vfloat a, vfloat b, vfloat c) {
  return vfmaq_f32(c, a, b);
}

ALWAYS_INLINE void vaccumulate(vfloat *sum, vfloat a, vfloat b) {
  *sum = vfmaq_f32(*sum, a, b);
}

ALWAYS_INLINE vfloat vselect(vint mask, vfloat a, vfloat b) {
  return vbslq_f32((uint32x4_t)mask, a, b);
}

/* Neither fmax nor fmaxnm gives b for a NaN on either side. */
ALWAYS_INLINE vfloat vmax(vfloat a, vfloat b) {
  return vselect(a > b, a, b);
}

ALWAYS_INLINE vfloat vmin(vfloat a, vfloat b) {
  return vselect(a < b, a, b);
}

ALWAYS_INLINE vfloat vsqrt(vfloat a) {
  return vsqrtq_f32(a);
}

ALWAYS_INLINE void vtranspose(vfloat rows[LANES]) {
  float32x4x2_t even = vzipq_f32(rows[0], rows[2]);
  float32x4x2_t odd = vzipq_f32(rows[1], rows[3]);
  UNROLL for (size_t i = 0; i < 2; i++) {
    rows[2 * i] = vzip1q_f32(even.val[i], odd.val[i]);
    rows[2 * i + 1] = vzip2q_f32(even.val[i], odd.val[i]);
  }
}

#endif
