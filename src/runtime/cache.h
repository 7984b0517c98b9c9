/* A small, thread-safe cache that drops what was used longest ago. It holds programs and plans,
 * which a run may still be using after the cache has dropped them. */
#ifndef OL_RUNTIME_CACHE_H
#define OL_RUNTIME_CACHE_H

#include <stdatomic.h>

#include "base/hash.h"
#include "base/system.h"

#define OL_CACHE_CAPACITY 16

/* The first member of anything that is cached. */
typedef struct ol_cached {
  atomic_size_t references;
  ol_hash key;
  void (*destroy)(struct ol_cached *self);
  atomic_size_t *total; /* NULL, or a count that includes `bytes` */
  size_t bytes;
} ol_cached;

/* A zeroed one is empty. */
typedef struct {
  size_t count;
  ol_cached *entries[OL_CACHE_CAPACITY]; /* the latest first */
} ol_cache;

/* Others may use the cache meanwhile. */
void ol_cache_clear(ol_cache *cache);

/* A new reference, or NULL. */
void *ol_cache_find(ol_cache *cache, ol_hash key);

/* Takes a reference of its own. */
void ol_cache_add(ol_cache *cache, ol_hash key, ol_cached *entry);

/* Adds `bytes` to *total for as long as the entry lives. */
void ol_cached_charge(ol_cached *entry, atomic_size_t *total, size_t bytes);

/* Drops a reference. If that was the last, it returns true and the caller destroys the entry. */
bool ol_cached_let_go(ol_cached *entry);

/* Accepts NULL. */
void ol_cached_release(void *entry);

#endif
