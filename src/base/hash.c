#include "base/hash.h"

#include <stdatomic.h>
#include <string.h>

#include "base/system.h"

ol_hash ol_keyed_hash(void) {
  static _Atomic uint64_t key;
  if (!atomic_load(&key)) atomic_compare_exchange_strong(&key, &(uint64_t){0}, ol_entropy() | 1);
  return (ol_hash){.low = atomic_load(&key)};
}

void ol_hash_word(ol_hash *hash, uint64_t word) {
  hash->low = ol_mix((hash->low ^ word) + UINT64_C(0x9e3779b97f4a7c15));
  hash->high = ol_mix(hash->high + hash->low) ^ word;
}

void ol_hash_bytes(ol_hash *hash, const void *bytes, size_t size) {
  ol_hash_word(hash, size);
  for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
    uint64_t word = 0;
    memcpy(&word, (const char *)bytes + at, OL_MIN(sizeof word, size - at));
    ol_hash_word(hash, word);
  }
}

void ol_hash_string(ol_hash *hash, const char *text) {
  ol_hash_bytes(hash, text, strlen(text));
}
