/* Vectors of floats for the instruction set that this file is being compiled for.
 *
 * Arithmetic and comparisons are the compiler's vector operators; a comparison gives a vint of all
 * ones or zeros. Each instruction set's header supplies LANES, REGISTERS, ISA_NAME, the two types,
 * and:
 *
 *   vsplat(x)              x in every lane
 *   vload_part(p, n)       n < LANES elements and then zeros; reads nothing else
 *   vstore_part(p, v, n)   writes only n < LANES elements
 *   vfma(a, b, c)          a * b + c
 *   vaccumulate(s, a, b)   *s += a * b, for loops that need every register
 *   vmax(a, b), vmin(a, b) b where either is NaN
 *   vselect(mask, a, b)    a where the mask is set
 *   vsqrt(a)
 *   vtranspose(rows)       of LANES vectors, in place */
#ifndef OL_KERNELS_SIMD_SIMD_H
#define OL_KERNELS_SIMD_SIMD_H

#include <string.h>

#include "base/common.h"

#ifdef OL_SANITIZED
/* Instrumenting each copy of the same code would make the build ten times as long. */
#define ALWAYS_INLINE static inline
#define UNROLL
#else
/* For functions whose constant arguments must fold away, as a template's would. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#endif

#if defined(OL_ISA_AVX512)
#include "kernels/simd/avx512.h"
#elif defined(OL_ISA_AVX2)
#include "kernels/simd/avx2.h"
#elif defined(__aarch64__)
#include "kernels/simd/neon.h"
#else
#include "kernels/simd/baseline.h"
#endif

/* Hides an integer or pointer from the optimizer, which would otherwise work out every address of
 * an unrolled loop beforehand, and keep them on the stack. */
#define KEEP_IN_REGISTER(variable) __asm__ volatile("" : "+r"(variable))

ALWAYS_INLINE vfloat vzero(void) {
  return vsplat(0.0f);
}

ALWAYS_INLINE vfloat vload(const float *from) {
  vfloat v;
  memcpy(&v, from, sizeof v);
  return v;
}

ALWAYS_INLINE void vstore(float *to, vfloat v) {
  memcpy(to, &v, sizeof v);
}

/* For a loop with `left` elements to go. The tail takes the same arithmetic as the rest, so no
 * result depends on where an array was cut. */
ALWAYS_INLINE vfloat vload_upto(const float *from, size_t left) {
  return __builtin_expect(left >= LANES, 1) ? vload(from) : vload_part(from, left);
}

ALWAYS_INLINE void vstore_upto(float *to, vfloat v, size_t left) {
  if (__builtin_expect(left >= LANES, 1)) {
    vstore(to, v);
  } else {
    vstore_part(to, v, left);
  }
}

/* For runs too short for memcpy to pay off. The last vector overlaps the one before it. */
ALWAYS_INLINE void vcopy(float *to, const float *from, size_t count) {
  if (count < LANES) {
    vstore_part(to, vload_part(from, count), count);
    return;
  }
  for (size_t i = 0; i + LANES < count; i += LANES) vstore(to + i, vload(from + i));
  vstore(to + count - LANES, vload(from + count - LANES));
}

ALWAYS_INLINE void vclear(float *to, size_t count) {
  for (size_t i = 0; i < count; i += LANES) vstore_upto(to + i, vzero(), count - i);
}

/* `v` in the first `left` lanes, and `rest` in the others. */
ALWAYS_INLINE vfloat vfirst(vfloat v, size_t left, vfloat rest) {
  if (__builtin_expect(left >= LANES, 1)) return v;
  vint lane;
  UNROLL for (int i = 0; i < (int)LANES; i++) lane[i] = i;
  return vselect(lane < (int32_t)left, v, rest);
}

/* NaN stays NaN. */
ALWAYS_INLINE vfloat vclamp(vfloat v, vfloat low, vfloat high) {
  return vmin(high, vmax(low, v));
}

/* The gradient of vclamp: `v` where `clamped` lies strictly between the bounds, and otherwise 0. */
ALWAYS_INLINE vfloat vgate(vfloat v, vfloat clamped, vfloat low, vfloat high) {
  return (vfloat)((vint)v & (clamped > low) & (clamped < high));
}

ALWAYS_INLINE vfloat vabs(vfloat v) {
  return (vfloat)((vint)v & INT32_MAX);
}

ALWAYS_INLINE vint visnan(vfloat v) {
  return ((vint)v & INT32_MAX) > 0x7f800000;
}

/* Swaps the lanes that lie `distance` apart, which is a constant power of two. */
ALWAYS_INLINE vfloat vswap(vfloat v, size_t distance) {
  vfloat swapped = v;
  UNROLL for (size_t i = 0; i < LANES; i++) swapped[i] = v[i ^ distance];
  return swapped;
}

ALWAYS_INLINE float vsum(vfloat v) {
  UNROLL for (size_t half = LANES / 2; half > 0; half /= 2) v += vswap(v, half);
  return v[0];
}

ALWAYS_INLINE float vlargest(vfloat v) {
  UNROLL for (size_t half = LANES / 2; half > 0; half /= 2) v = vmax(vswap(v, half), v);
  return v[0];
}

#endif
