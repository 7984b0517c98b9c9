/* Include integers.h instead. */
#ifndef OL_KERNELS_SIMD_INTEGERS_NEON_H
#define OL_KERNELS_SIMD_INTEGERS_NEON_H

ALWAYS_INLINE vuint vload_pairs(const int8_t *from) {
  return (vuint)vmovl_s8(vld1_s8(from));
}

ALWAYS_INLINE void vaccumulate_pairs(vuint *sum, vuint a, vuint b) {
  int32x4_t low = vmull_s16(vget_low_s16((int16x8_t)a), vget_low_s16((int16x8_t)b));
  int32x4_t high = vmull_high_s16((int16x8_t)a, (int16x8_t)b);
  *sum += (vuint)vpaddq_s32(low, high);
}

#if defined(OL_ISA_NEON)
#define HAS_QUADS

ALWAYS_INLINE vuint vload_quads(const int8_t *from) {
  return (vuint)vld1q_s8(from);
}

ALWAYS_INLINE void vaccumulate_quads(vuint *sum, vuint a, vuint b) {
  *sum = (vuint)vdotq_s32((int32x4_t)*sum, (int8x16_t)a, (int8x16_t)b);
}
#endif

ALWAYS_INLINE vuint vload_bytes(const uint8_t *from) {
  uint32_t word;
  memcpy(&word, from, sizeof word);
  return vmovl_u16(vget_low_u16(vmovl_u8((uint8x8_t)vdup_n_u32(word))));
}

ALWAYS_INLINE void vstore_bytes(uint8_t *to, vuint v) {
  uint16x4_t halves = vmovn_u32(v);
  uint8x8_t bytes = vmovn_u16(vcombine_u16(halves, halves));
  memcpy(to, &bytes, LANES);
}

/* The table is looked up by bytes, so each lane names the four bytes of its float. */
ALWAYS_INLINE vfloat vlookup(const float *table, vuint index) {
  vuint bytes = index * 0x04040404 + 0x03020100;
  return (vfloat)vqtbl4q_u8(vld1q_u8_x4((const uint8_t *)table), (uint8x16_t)bytes);
}

#endif
