/* Counter-based random numbers: draw `index` of a stream depends on nothing else, so any thread can
 * make it. */
#ifndef OL_BASE_RANDOM_H
#define OL_BASE_RANDOM_H

#include "base/hash.h"

static inline uint64_t ol_random_bits(uint64_t stream, uint64_t index) {
  return ol_mix(ol_mix(stream) + (index + 1) * UINT64_C(0x9e3779b97f4a7c15));
}

/* Uniform in [0, 1). */
static inline float ol_random_float(uint64_t stream, uint64_t index) {
  return (float)(ol_random_bits(stream, index) >> 40) * 0x1p-24f;
}

static inline double ol_random_double(uint64_t stream, uint64_t index) {
  return (double)(int64_t)(ol_random_bits(stream, index) >> 11) * 0x1p-53;
}

#endif
