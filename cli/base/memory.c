#include "base/memory.h"

#include <stdlib.h>

#include "base/console.h"

void *allocate(size_t count, size_t size) {
  void *block = calloc(count ? count : 1, size);
  if (!block) fail("out of memory");
  return block;
}

void *reallocate(void *block, size_t size) {
  void *moved = realloc(block, size);
  if (!moved) fail("out of memory");
  return moved;
}

void *room_for_one_more(void *items, size_t count, size_t size) {
  bool is_full = (count & (count - 1)) == 0; /* the room is a power of two */
  return is_full ? reallocate(items, MAX(2 * count, 1) * size) : items;
}
