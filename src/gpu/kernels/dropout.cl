/* Dropout's mask, from the same random numbers as on the CPU; see base/random.h. */

FUNCTION uint64_t mixed(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9UL;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebUL;
  return x ^ (x >> 31);
}

/* mask, seed */
KERNEL(dropout_mask, dropout_params) {
  uint32_t i = THREAD_ID;
  if (i >= p.count) return;
  uint64_t stream = *BUFFER(uint64_t, 1) ^ p.salt;
  uint64_t bits = mixed(mixed(stream) + (uint64_t)(i / 2 + 1) * 0x9e3779b97f4a7c15UL);
  BUFFER(uint8_t, 0)[i] = (uint32_t)(i % 2 ? bits >> 32 : bits) >= p.threshold;
}
