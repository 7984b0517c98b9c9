/* The inside of an OrtMemoryInfo. It may describe any device's memory, usable or not. */
#ifndef OL_COMPAT_MEMORY_INFO_H
#define OL_COMPAT_MEMORY_INFO_H

#include "compat/environment/allocator.h"

typedef enum { ORT_DEVICE_ALLOCATOR, ORT_ARENA_ALLOCATOR } OrtAllocatorType;
typedef enum { ORT_ON_CPU, ORT_ON_GPU, ORT_ON_FPGA, ORT_ON_NPU } OrtMemoryInfoDeviceType;
typedef enum { ORT_DEVICE_MEMORY, ORT_HOST_ACCESSIBLE = 5 } OrtDeviceMemoryType;

/* As PCI numbers them. */
enum {
  OL_VENDOR_AMD = 0x1002,
  OL_VENDOR_AMD_CPU = 0x1022,
  OL_VENDOR_NVIDIA = 0x10DE,
  OL_VENDOR_MICROSOFT = 0x1414,
  OL_VENDOR_QUALCOMM = 0x5143,
  OL_VENDOR_INTEL = 0x8086
};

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
