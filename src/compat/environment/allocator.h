/* Allocators and descriptions of memory. All memory is the CPU's. */
#ifndef OL_COMPAT_ALLOCATOR_H
#define OL_COMPAT_ALLOCATOR_H

#include "compat/environment/pairs.h"

typedef struct OrtMemoryInfo OrtMemoryInfo;

/* Clients implement and call this themselves. Theirs may end after `Info`. */
typedef struct OrtAllocator {
  uint32_t version;
  void *(*Alloc)(struct OrtAllocator *self, size_t size);
  void (*Free)(struct OrtAllocator *self, void *block);
  const OrtMemoryInfo *(*Info)(const struct OrtAllocator *self);
  void *(*Reserve)(struct OrtAllocator *self, size_t size);
  ol_status (*GetStats)(const struct OrtAllocator *self, OrtKeyValuePairs **statistics);
  void *(*AllocOnStream)(struct OrtAllocator *self, size_t size, void *stream);
  ol_status (*Shrink)(struct OrtAllocator *self);
} OrtAllocator;

/* Both are static. */
OrtAllocator *ol_ort_default_allocator(void);
const OrtMemoryInfo *ol_ort_cpu_memory(void);

/* Whether `allocator` is one that Orlop made. Its blocks can then outlive it. */
bool ol_ort_is_own_allocator(const OrtAllocator *allocator);

/* One for the client to release with ReleaseAllocator. Fails for memory that is not the CPU's. */
ol_status ol_ort_allocator_create(const OrtMemoryInfo *memory, OrtAllocator **allocator);

/* Fails, naming the device, unless the CPU can read and write such memory. */
ol_status ol_ort_check_memory(const OrtMemoryInfo *memory);

ol_status ol_ort_memory_copy(const OrtMemoryInfo *memory, OrtMemoryInfo **copy);
void ol_ort_memory_release(OrtMemoryInfo *memory);

/* These check `allocator` and the result's place. For a size of zero, *block is NULL. */
ol_status ol_ort_allocate(OrtAllocator *allocator, size_t size, void **block);
ol_status ol_ort_give_string(OrtAllocator *allocator, const char *text, char **copy);

#endif
