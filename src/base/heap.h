/* Blocks for code that will not say how large they were when it frees them. */
#ifndef OL_BASE_HEAP_H
#define OL_BASE_HEAP_H

#include "base/memory.h"

/* Uninitialized and aligned to OL_ALIGNMENT. It is for ol_free, or for the C library's free. */
void *ol_alloc_on_heap(size_t size);

#endif
