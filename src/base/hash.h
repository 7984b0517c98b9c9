/* A 128-bit hash, wide enough to stand for what was hashed. It is not cryptographic. */
#ifndef OL_BASE_HASH_H
#define OL_BASE_HASH_H

#include "base/common.h"

/* Start from zero or from ol_keyed_hash, and add to it. */
typedef struct {
  uint64_t low, high;
} ol_hash;

/* SplitMix64's finalizer: a bijection in which each input bit affects every output bit. */
static inline uint64_t ol_mix(uint64_t x) {
  x = (x ^ (x >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
  x = (x ^ (x >> 27)) * UINT64_C(0x94d049bb133111eb);
  return x ^ (x >> 31);
}

/* A start for a hash that stands for something a file decides, and that is never stored. From zero,
 * a file could be made to collide in a minute. This differs between processes. */
ol_hash ol_keyed_hash(void);

void ol_hash_word(ol_hash *hash, uint64_t word);
void ol_hash_bytes(ol_hash *hash, const void *bytes, size_t size);
void ol_hash_string(ol_hash *hash, const char *text);

static inline bool ol_hash_equal(ol_hash a, ol_hash b) {
  return a.low == b.low && a.high == b.high;
}

#endif
