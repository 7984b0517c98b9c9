/* The inside of an OrtMemoryInfo. It may describe any device's memory, usable or not. */
#ifndef OL_COMPAT_MEMORY_INFO_H
#define OL_COMPAT_MEMORY_INFO_H

#include "compat/environment/allocator.h"

typedef enum { ORT_DEVICE_ALLOCATOR, ORT_ARENA_ALLOCATOR } OrtAllocatorType;
typedef enum { ORT_ON_CPU, ORT_ON_GPU, ORT_ON_FPGA, ORT_ON_NPU } OrtMemoryInfoDeviceType;
typedef enum { ORT_DEVICE_MEMORY, ORT_HOST_ACCESSIBLE = 5 } OrtDeviceMemoryType;

/* Zeroed, it is the CPU's ordinary memory. */
typedef struct {
  OrtMemoryInfoDeviceType type;
  OrtDeviceMemoryType memory;
  uint32_t vendor;
  int id;
  size_t alignment;
} ol_ort_place;

struct OrtMemoryInfo {
  const char *name;
  int allocator; /* an OrtAllocatorType */
  int use;       /* an OrtMemType */
  ol_ort_place place;
};

#define OL_ORT_CPU_MEMORY "Cpu"

bool ol_ort_same_place(const ol_ort_place *a, const ol_ort_place *b);

#endif
