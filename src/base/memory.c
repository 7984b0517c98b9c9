#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/ceiling.h"
#include "base/faults.h"
#include "base/os.h"

/* Smaller blocks pass even at the ceiling, so that an error can still be reported. */
#define SMALLEST_REFUSED_BLOCK ((size_t)1 << 20)

/* AddressSanitizer guards only what malloc returns. */
#if defined(__SANITIZE_ADDRESS__)
#define SMALLEST_MAPPED_BLOCK SIZE_MAX
#else
#define SMALLEST_MAPPED_BLOCK OL_HUGE_PAGE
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

static void *allocate_aligned(size_t size) {
  if (size < SMALLEST_MAPPED_BLOCK) return ol_alloc_on_heap(size);
  return may_allocate(size) ? ol_os_allocate_pages(size) : NULL;
}

static void free_aligned(void *block, size_t size) {
  if (size >= SMALLEST_MAPPED_BLOCK) {
    ol_os_free_pages(block, size);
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
