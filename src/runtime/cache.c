#include "runtime/cache.h"

#include "base/fork.h"

void ol_cache_clear(ol_cache *cache) {
  ol_cached *dropped[OL_CACHE_CAPACITY];
  size_t count = 0;
  ol_lock_object(cache);
  while (cache->count) dropped[count++] = cache->entries[--cache->count];
  ol_unlock_object(cache);
  for (size_t i = 0; i < count; i++) ol_cached_release(dropped[i]);
}

/* Puts `entry` first, over the one at `place`. */
static void move_to_front(ol_cache *cache, size_t place, ol_cached *entry) {
  for (size_t i = place; i > 0; i--) cache->entries[i] = cache->entries[i - 1];
  cache->entries[0] = entry;
  atomic_fetch_add(&entry->references, 1);
}

void *ol_cache_find(ol_cache *cache, ol_hash key) {
  ol_cached *found = NULL;
  ol_lock_object(cache);
  for (size_t i = 0; !found && i < cache->count; i++) {
    if (!ol_hash_equal(cache->entries[i]->key, key)) continue;
    found = cache->entries[i];
    move_to_front(cache, i, found);
  }
  ol_unlock_object(cache);
  return found;
}

void ol_cache_add(ol_cache *cache, ol_hash key, ol_cached *entry) {
  entry->key = key;
  ol_lock_object(cache);
  ol_cached *dropped = cache->count == OL_CACHE_CAPACITY ? cache->entries[--cache->count] : NULL;
  move_to_front(cache, cache->count++, entry);
  ol_unlock_object(cache);
  ol_cached_release(dropped);
}

void ol_cached_charge(ol_cached *entry, atomic_size_t *total, size_t bytes) {
  entry->total = total;
  entry->bytes = bytes;
  atomic_fetch_add(total, bytes);
}

bool ol_cached_let_go(ol_cached *entry) {
  if (atomic_fetch_sub(&entry->references, 1) != 1) return false;
  if (entry->total) atomic_fetch_sub(entry->total, entry->bytes);
  return true;
}

void ol_cached_release(void *entry) {
  ol_cached *cached = entry;
  if (cached && ol_cached_let_go(cached)) cached->destroy(cached);
}
