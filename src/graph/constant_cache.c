#include "graph/constant_cache.h"

#include "base/memory.h"
#include "base/system.h"

#define BUCKETS 256

typedef struct entry {
  struct entry *next;
  ol_hash key;
  ol_tensor *tensor;
} entry;

struct ol_constant_cache {
  ol_mutex mutex;
  entry *buckets[BUCKETS];
};

ol_constant_cache *ol_constant_cache_create(void) {
  ol_constant_cache *cache = ol_alloc(1, sizeof *cache);
  if (cache) cache->mutex = OL_MUTEX_INIT;
  return cache;
}

static void drop(entry **link) {
  entry *dropped = *link;
  *link = dropped->next;
  ol_tensor_release(dropped->tensor);
  ol_free(dropped);
}

void ol_constant_cache_destroy(ol_constant_cache *cache) {
  if (!cache) return;
  for (size_t i = 0; i < BUCKETS; i++) {
    while (cache->buckets[i]) drop(&cache->buckets[i]);
  }
  ol_free(cache);
}

/* The link that points to the entry for `key`, or the NULL one at the end of its bucket. */
static entry **find_link(ol_constant_cache *cache, ol_hash key) {
  entry **link = &cache->buckets[key.low % BUCKETS];
  while (*link && !ol_hash_equal((*link)->key, key)) link = &(*link)->next;
  return link;
}

ol_tensor *ol_constant_cache_find(ol_constant_cache *cache, ol_hash key) {
  ol_lock(&cache->mutex);
  const entry *found = *find_link(cache, key);
  ol_tensor *tensor = found ? ol_tensor_retain(found->tensor) : NULL;
  ol_unlock(&cache->mutex);
  return tensor;
}

ol_status ol_constant_cache_share(ol_constant_cache *cache, ol_hash key, ol_tensor **tensor) {
  ol_lock(&cache->mutex);
  entry **link = find_link(cache, key);
  if (*link) {
    ol_tensor_release(*tensor);
    *tensor = ol_tensor_retain((*link)->tensor);
  } else {
    *link = ol_alloc(1, sizeof **link);
    if (*link) **link = (entry){.key = key, .tensor = ol_tensor_retain(*tensor)};
  }
  ol_status status = *link ? NULL : ol_out_of_memory();
  ol_unlock(&cache->mutex);
  return status;
}

void ol_constant_cache_trim(ol_constant_cache *cache) {
  ol_lock(&cache->mutex);
  for (size_t i = 0; i < BUCKETS; i++) {
    entry **link = &cache->buckets[i];
    while (*link) {
      if (atomic_load(&(*link)->tensor->references) == 1) {
        drop(link);
      } else {
        link = &(*link)->next;
      }
    }
  }
  ol_unlock(&cache->mutex);
}
