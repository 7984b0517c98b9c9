/* A hash map from strings or bytes to pointers, kept in an arena. A zeroed map is empty. Keys are
 * not copied, so they must outlive the map. */
#ifndef OL_BASE_MAP_H
#define OL_BASE_MAP_H

#include "base/arena.h"

typedef struct {
  struct ol_map_slot *slots;
  size_t count;
  size_t capacity;
} ol_map;

/* NULL if the key is absent. */
void *ol_map_get(const ol_map *map, const char *key);
void *ol_map_get_bytes(const ol_map *map, ol_bytes key);

/* Adds or replaces an entry. False if memory ran out, which replacing needs none of. */
bool ol_map_put(ol_map *map, ol_arena *arena, const char *key, void *value);
bool ol_map_put_bytes(ol_map *map, ol_arena *arena, ol_bytes key, void *value);

#endif
