/* Anonymous pages, and their protection. */
#ifndef OL_TESTS_WINDOWS_SYS_MMAN_H
#define OL_TESTS_WINDOWS_SYS_MMAN_H

#include <stddef.h>

enum { PROT_NONE, PROT_READ, PROT_WRITE };
enum { MAP_PRIVATE = 1, MAP_ANONYMOUS };

#define MAP_FAILED NULL

void *mmap(void *address, size_t size, int protection, int flags, int descriptor, long offset);
int mprotect(void *pages, size_t size, int protection);
int munmap(void *pages, size_t size);

#endif
