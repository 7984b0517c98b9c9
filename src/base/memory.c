#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "base/ceiling.h"
#include "base/faults.h"

#define HUGE_PAGE ((size_t)2 << 20)

/* Smaller blocks pass even at the ceiling, so that an error can still be reported. */
#define SMALLEST_REFUSED_BLOCK ((size_t)1 << 20)

/* AddressSanitizer guards only what malloc returns. */
#if defined(__SANITIZE_ADDRESS__)
#define SMALLEST_MAPPED_BLOCK SIZE_MAX
#else
#define SMALLEST_MAPPED_BLOCK HUGE_PAGE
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

/* Maps one huge page too many and trims both ends, since only aligned ranges get huge pages. */
static void *map_block(size_t size) {
  size = ol_round_up(size, (size_t)sysconf(_SC_PAGESIZE));
  char *start =
      mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return NULL;
  size_t lead = ol_round_up((uintptr_t)start, HUGE_PAGE) - (uintptr_t)start;
  if (lead) munmap(start, lead);
  munmap(start + lead + size, HUGE_PAGE - lead);
#ifdef MADV_HUGEPAGE
  madvise(start + lead, size, MADV_HUGEPAGE);
#endif
  return start + lead;
}

void *ol_alloc_on_heap(size_t size) {
  void *block = NULL;
  if (!may_allocate(size)) return NULL;
  return posix_memalign(&block, OL_ALIGNMENT, size ? size : 1) == 0 ? block : NULL;
}

static void *allocate_aligned(size_t size) {
  if (size < SMALLEST_MAPPED_BLOCK) return ol_alloc_on_heap(size);
  return may_allocate(size) ? map_block(size) : NULL;
}

static void free_aligned(void *block, size_t size) {
  if (size >= SMALLEST_MAPPED_BLOCK) {
    munmap(block, size);
  } else {
    free(block);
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
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}
