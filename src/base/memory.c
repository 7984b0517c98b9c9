#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/ceiling.h"
#include "base/faults.h"
#include "base/os.h"

/* Smaller blocks pass even at the ceiling, so that an error can still be reported. */
#define SMALLEST_REFUSED_BLOCK ((size_t)1 << 20)

/* AddressSanitizer guards only the ends of what the C library returns. */
#if defined(__SANITIZE_ADDRESS__)
#define SMALLEST_MAPPED_BLOCK SIZE_MAX
#define ALIGNS_BY_HAND false
#else
#define SMALLEST_MAPPED_BLOCK OL_HUGE_PAGE
#define ALIGNS_BY_HAND true
#endif

static bool may_allocate(size_t size) {
  return (size < SMALLEST_REFUSED_BLOCK || size <= ol_memory_room()) && !ol_allocation_must_fail();
}

void *ol_alloc(size_t count, size_t size) {
  size_t total;
  if (!OL_CHECKED_MUL(count, size, &total) || !may_allocate(total)) return NULL;
  return calloc(1, total ? total : 1);
}

void *ol_realloc(void *block, size_t size) {
  return may_allocate(size) ? realloc(block, size ? size : 1) : NULL;
}

void ol_free(void *block) {
  free(block);
}

void *ol_alloc_on_heap(size_t size) {
  return may_allocate(size) ? ol_os_allocate_aligned(size ? size : 1) : NULL;
}

void ol_free_on_heap(void *block) {
  ol_os_free_aligned(block);
}

/* glibc's posix_memalign cannot reuse the hole that an equal block has left, so a stream of batches
 * would swell the heap by megabytes. Here the byte before a block tells where malloc's begins. */
static void *allocate_by_hand(size_t size) {
  unsigned char *start = ol_realloc(NULL, size + OL_ALIGNMENT);
  if (!start) return NULL;
  size_t lead = OL_ALIGNMENT - (uintptr_t)start % OL_ALIGNMENT;
  start[lead - 1] = (unsigned char)lead;
  return start + lead;
}

static void free_by_hand(unsigned char *block) {
  free(block - block[-1]);
}

static void *allocate_aligned(size_t size) {
  if (size >= SMALLEST_MAPPED_BLOCK) return may_allocate(size) ? ol_os_allocate_pages(size) : NULL;
  return ALIGNS_BY_HAND ? allocate_by_hand(size) : ol_alloc_on_heap(size);
}

static void free_aligned(void *block, size_t size) {
  if (size >= SMALLEST_MAPPED_BLOCK) {
    ol_os_free_pages(block, size);
  } else if (ALIGNS_BY_HAND) {
    free_by_hand(block);
  } else {
    ol_free_on_heap(block);
  }
}

void *ol_alloc_aligned(size_t size) {
  void *block = allocate_aligned(size);
  if (!block || ol_claim_block(size)) return block;
  free_aligned(block, size);
  return NULL;
}

void ol_zero_new_block(void *block, size_t size) {
  if (size < SMALLEST_MAPPED_BLOCK) memset(block, 0, size);
}

void ol_free_aligned(void *block, size_t size) {
  if (!block) return;
  free_aligned(block, size);
  ol_unclaim_block(size);
}

void ol_trim_heap(void) {
  ol_os_trim_heap();
}
