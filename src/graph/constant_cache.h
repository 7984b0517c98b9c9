/* Tensors computed from a model's constants, found by the fingerprint of how they were computed.
 * This is what lets programs and sessions share packed weights. Thread-safe. */
#ifndef OL_GRAPH_CONSTANT_CACHE_H
#define OL_GRAPH_CONSTANT_CACHE_H

#include "base/hash.h"
#include "tensor/tensor.h"

typedef struct ol_constant_cache ol_constant_cache;

/* NULL if memory ran out. */
ol_constant_cache *ol_constant_cache_create(void);
void ol_constant_cache_destroy(ol_constant_cache *cache);

/* A new reference, or NULL. */
ol_tensor *ol_constant_cache_find(ol_constant_cache *cache, ol_hash key);

/* Offers *tensor. If another thread got there first, *tensor is exchanged for that one's. */
ol_status ol_constant_cache_share(ol_constant_cache *cache, ol_hash key, ol_tensor **tensor);

/* Drops the tensors that nothing else holds. */
void ol_constant_cache_trim(ol_constant_cache *cache);

#endif
