/* SplitMix64, so that a seed means the same on every machine. */
#ifndef CLI_RANDOM_H
#define CLI_RANDOM_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t random_bits(uint64_t *state) {
  uint64_t x = *state += UINT64_C(0x9e3779b97f4a7c15);
  x = (x ^ (x >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
  x = (x ^ (x >> 27)) * UINT64_C(0x94d049bb133111eb);
  return x ^ (x >> 31);
}

/* A state of its own for each pair. */
static inline uint64_t random_state_for(uint64_t seed, uint64_t index) {
  uint64_t state = random_bits(&seed) + index;
  return random_bits(&state);
}

static inline size_t random_below(uint64_t *state, size_t limit) {
  return (size_t)(random_bits(state) % limit);
}

/* Uniform in [0, 1). */
static inline double random_fraction(uint64_t *state) {
  return (double)(random_bits(state) >> 40) * 0x1p-24;
}

#endif
