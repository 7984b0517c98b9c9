/* All of the library's heap memory comes from here. Each function returns NULL on failure or
 * overflow, and never for a size of zero. */
#ifndef OL_BASE_MEMORY_H
#define OL_BASE_MEMORY_H

#include "base/common.h"

/* Zeroed. */
void *ol_alloc(size_t count, size_t size);

/* On failure `block` is still valid. */
void *ol_realloc(void *block, size_t size);

void ol_free(void *block);

/* Uninitialized and aligned to OL_ALIGNMENT, for tensors. Large blocks come straight from the
 * system, on huge pages where it has them, and go straight back. */
void *ol_alloc_aligned(size_t size);
void ol_free_aligned(void *block, size_t size);

/* The same for code that will not say how large a block was. The C library's free takes it too,
 * or on Windows its _aligned_free. */
void *ol_alloc_on_heap(size_t size);
void ol_free_on_heap(void *block);

/* Zeroes what ol_alloc_aligned has just returned, without touching pages that are zero already. */
void ol_zero_new_block(void *block, size_t size);

/* Asks the C library to give the system what has been freed. */
void ol_trim_heap(void);

#endif
