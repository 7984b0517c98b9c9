/* Allocation that ends the program when it fails. */
#ifndef CLI_BASE_MEMORY_H
#define CLI_BASE_MEMORY_H

#include <stddef.h>

/* Zeroed. */
void *allocate(size_t count, size_t size);

/* What it adds is not zeroed. */
void *reallocate(void *block, size_t size);

/* For an array that has `count` items. It keeps room to grow into, so the caller keeps no capacity.
 */
void *room_for_one_more(void *items, size_t count, size_t size);

#endif
