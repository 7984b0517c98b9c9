/* Four lanes in portable vector code, which becomes SSE2 on x86-64. Include simd.h instead. */
#ifndef OL_KERNELS_SIMD_BASELINE_H
#define OL_KERNELS_SIMD_BASELINE_H

#define LANES ((size_t)4)
#define REGISTERS 16
#define ISA_NAME(name) name##_baseline

typedef float vfloat __attribute__((vector_size(16)));
typedef int32_t vint __attribute__((vector_size(16)));

ALWAYS_INLINE vfloat vsplat(float x) {
  return (vfloat){x, x, x, x};
}

ALWAYS_INLINE vfloat vload_part(const float *from, size_t count) {
  return (vfloat){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}

ALWAYS_INLINE void vstore_part(float *to, vfloat v, size_t count) {
  if (count > 0) to[0] = v[0];
  if (count > 1) to[1] = v[1];
  if (count > 2) to[2] = v[2];
}

ALWAYS_INLINE vfloat vfma(vfloat a, vfloat b, vfloat c) {
  return a * b + c;
}

ALWAYS_INLINE void vaccumulate(vfloat *sum, vfloat a, vfloat b) {
  *sum += a * b;
}

ALWAYS_INLINE vfloat vselect(vint mask, vfloat a, vfloat b) {
  return (vfloat)(((vint)a & mask) | ((vint)b & ~mask));
}

ALWAYS_INLINE vfloat vmax(vfloat a, vfloat b) {
  return vselect(a > b, a, b);
}

ALWAYS_INLINE vfloat vmin(vfloat a, vfloat b) {
  return vselect(a < b, a, b);
}

ALWAYS_INLINE vfloat vsqrt(vfloat a) {
  UNROLL for (size_t i = 0; i < LANES; i++) a[i] = __builtin_sqrtf(a[i]);
  return a;
}

ALWAYS_INLINE void vtranspose(vfloat rows[LANES]) {
  const vfloat a = rows[0], b = rows[1], c = rows[2], d = rows[3];
  UNROLL for (size_t i = 0; i < LANES; i++) rows[i] = (vfloat){a[i], b[i], c[i], d[i]};
}

#endif
