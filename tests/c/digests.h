/* Hashes of results, to compare one attempt's bits with another's. They allocate nothing. */
#ifndef OL_TESTS_DIGESTS_H
#define OL_TESTS_DIGESTS_H

#include "base/random.h"
#include "support.h"

static inline uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t size) {
  const unsigned char *each = bytes;
  for (size_t i = 0; i < size; i++) digest = digest * 1099511628211U + each[i];
  return ol_random_bits(digest, size);
}

static inline uint64_t digest_tensor(uint64_t digest, const orlop_tensor *tensor) {
  digest =
      digest_bytes(digest, orlop_tensor_dims(tensor), orlop_tensor_rank(tensor) * sizeof(int64_t));
  if (orlop_tensor_data(tensor))
    return digest_bytes(digest, orlop_tensor_data(tensor), orlop_tensor_size(tensor));
  for (size_t i = 0; i < orlop_tensor_count(tensor); i++) {
    size_t size;
    const char *string = orlop_tensor_string(tensor, i, &size);
    const orlop_tensor *item = orlop_tensor_item(tensor, i);
    if (string) digest = digest_bytes(digest, string, size);
    if (item) digest = digest_tensor(digest, item);
  }
  return digest;
}

/* These two free what they are given. */

static inline uint64_t take_bytes(uint64_t digest, void *bytes, size_t size) {
  digest = digest_bytes(digest, bytes, size);
  orlop_free(bytes);
  return digest;
}

static inline uint64_t take_tensors(uint64_t digest, orlop_tensor **tensors, size_t count) {
  for (size_t i = 0; i < count; i++) {
    digest = digest_tensor(digest, tensors[i]);
    orlop_tensor_release(tensors[i]);
  }
  return digest;
}

#endif
