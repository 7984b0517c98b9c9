/* The memory of base/os.h. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "base/os.h"

/* Maps one huge page too many and trims both ends, since only aligned ranges get huge pages. */
void *ol_os_allocate_pages(size_t size) {
  size = ol_round_up(size, (size_t)sysconf(_SC_PAGESIZE));
  char *start =
      mmap(NULL, size + OL_HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return NULL;
  size_t lead = ol_round_up((uintptr_t)start, OL_HUGE_PAGE) - (uintptr_t)start;
  if (lead) munmap(start, lead);
  munmap(start + lead + size, OL_HUGE_PAGE - lead);
#ifdef MADV_HUGEPAGE
  madvise(start + lead, size, MADV_HUGEPAGE);
#endif
  return start + lead;
}

void ol_os_free_pages(void *block, size_t size) {
  munmap(block, size);
}

void *ol_os_allocate_aligned(size_t size) {
  void *block = NULL;
  return posix_memalign(&block, OL_ALIGNMENT, size) == 0 ? block : NULL;
}

void ol_os_free_aligned(void *block) {
  free(block);
}

void ol_os_trim_heap(void) {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}
