#include "base/map.h"

#include <string.h>

#include "base/hash.h"

typedef struct ol_map_slot {
  ol_bytes key; /* key.data is NULL in a free slot */
  void *value;
} slot;

/* The slot that holds `key`, or the free one where it belongs. */
static slot *find_slot(const ol_map *map, ol_bytes key) {
  ol_hash hash = ol_keyed_hash();
  ol_hash_bytes(&hash, key.data, key.size);
  for (size_t at = (size_t)hash.low;; at++) {
    slot *candidate = &map->slots[at & (map->capacity - 1)];
    if (!candidate->key.data) return candidate;
    if (candidate->key.size == key.size && memcmp(candidate->key.data, key.data, key.size) == 0) {
      return candidate;
    }
  }
}

static bool grow(ol_map *map, ol_arena *arena) {
  ol_map larger = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16};
  larger.slots = OL_NEW(arena, slot, larger.capacity);
  if (!larger.slots) return false;
  for (size_t i = 0; i < map->capacity; i++) {
    if (map->slots[i].key.data) *find_slot(&larger, map->slots[i].key) = map->slots[i];
  }
  *map = larger;
  return true;
}

void *ol_map_get_bytes(const ol_map *map, ol_bytes key) {
  return map->count ? find_slot(map, key)->value : NULL;
}

void *ol_map_get(const ol_map *map, const char *key) {
  return ol_map_get_bytes(map, (ol_bytes){key, strlen(key)});
}

bool ol_map_put_bytes(ol_map *map, ol_arena *arena, ol_bytes key, void *value) {
  bool is_full = map->count * 2 >= map->capacity;
  if (is_full && !(map->count && find_slot(map, key)->key.data) && !grow(map, arena)) return false;
  slot *target = find_slot(map, key);
  if (!target->key.data) map->count++;
  *target = (slot){key, value};
  return true;
}

bool ol_map_put(ol_map *map, ol_arena *arena, const char *key, void *value) {
  return ol_map_put_bytes(map, arena, (ol_bytes){key, strlen(key)}, value);
}
