/* The memory of base/os.h. Large pages need a privilege that few processes have. */
#include <malloc.h>

#include "base/windows/win32.h"

void *ol_os_allocate_pages(size_t size) {
  return VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void ol_os_free_pages(void *block, size_t size) {
  VirtualFree(block, 0, MEM_RELEASE);
}

void *ol_os_allocate_aligned(size_t size) {
  return _aligned_malloc(size, OL_ALIGNMENT);
}

void ol_os_free_aligned(void *block) {
  _aligned_free(block);
}

void ol_os_trim_heap(void) {
  _heapmin();
}
