#include "base/ceiling.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/system.h"

/* Sums of a few such sizes cannot overflow. */
#define HIGHEST_CEILING (SIZE_MAX >> 2)

static atomic_size_t ceiling, claimed;

static size_t find_ceiling(void) {
  const char *text = ol_environment(OL_CEILING_VARIABLE);
  char *end = NULL;
  unsigned long long bytes = text ? strtoull(text, &end, 10) : 0;
  if (bytes == 0 || *end) bytes = ol_memory_size() / 8 * 7;
  return (size_t)OL_MIN(bytes, HIGHEST_CEILING);
}

size_t ol_memory_ceiling(void) {
  size_t bytes = atomic_load_explicit(&ceiling, memory_order_relaxed);
  if (bytes) return bytes;
  bytes = find_ceiling();
  atomic_store_explicit(&ceiling, bytes, memory_order_relaxed);
  return bytes;
}

static size_t room_beside(size_t held) {
  size_t most = ol_memory_ceiling();
  return held + OL_BLOCK_OVERHEAD < most ? most - held - OL_BLOCK_OVERHEAD : 0;
}

size_t ol_memory_room(void) {
  return room_beside(atomic_load(&claimed));
}

bool ol_claim_block(size_t size) {
  size_t held = atomic_load(&claimed);
  do {
    if (OL_MAX(size, 1) > room_beside(held)) return false;
  } while (!atomic_compare_exchange_weak(&claimed, &held, held + size + OL_BLOCK_OVERHEAD));
  return true;
}

void ol_unclaim_block(size_t size) {
  atomic_fetch_sub(&claimed, size + OL_BLOCK_OVERHEAD);
}
