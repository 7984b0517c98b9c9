/* A device's memory. Allocating there is slow and freeing waits for the device, so what is given
 * back is kept for the next run. The same requests get the same blocks each time, which lets a
 * back end replay what it has recorded. Not thread-safe. */
#ifndef OL_RUNTIME_DEVICE_HEAP_H
#define OL_RUNTIME_DEVICE_HEAP_H

#include "runtime/device/backend.h"

typedef struct ol_allocation {
  struct ol_allocation *next; /* among the idle ones */
  void *memory;
  size_t size;
  uint64_t serial;
  bool is_lasting;
} ol_allocation;

typedef struct {
  const ol_backend *backend;
  ol_context *context;
  size_t limit; /* 0 for none */

  ol_allocation *idle; /* the latest first */
  size_t used_bytes, idle_bytes, most_used;
  uint64_t allocations;
} ol_heap;

/* A lasting one is exactly as large as was asked. Others are rounded up, to suit later requests. */
ol_status ol_heap_take(ol_heap *heap, size_t size, bool is_lasting, ol_allocation **allocation);

/* A lasting one goes straight back to the device. */
void ol_heap_give_back(ol_heap *heap, ol_allocation *allocation);

/* Frees the idle ones. */
void ol_heap_trim(ol_heap *heap);

#endif
