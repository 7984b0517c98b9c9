#include "base/hash.h"

#include <string.h>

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
