/* Lets AddressSanitizer guard the parts of a block that Orlop shares out by itself. In other builds
 * these do nothing. */
#ifndef OL_BASE_POISON_H
#define OL_BASE_POISON_H

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#define OL_POISONED_GAP 8 /* the bytes to leave after each part */
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
#define OL_POISONED_GAP 0
#endif

#endif
