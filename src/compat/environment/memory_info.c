#include "compat/environment/memory_info.h"

#include "base/memory.h"

/* The names that CreateMemoryInfo takes. */
static const struct {
  const char *name;
  ol_ort_place place;
} known[] = {
    {OL_ORT_CPU_MEMORY, {.type = ORT_ON_CPU}},
    {"CpuAligned4K", {.type = ORT_ON_CPU, .alignment = 4096}},
    {"Cuda", {.type = ORT_ON_GPU, .vendor = OL_VENDOR_NVIDIA}},
    {"CudaPinned", {.type = ORT_ON_GPU, .vendor = OL_VENDOR_NVIDIA, .memory = ORT_HOST_ACCESSIBLE}},
    {"Hip", {.type = ORT_ON_GPU, .vendor = OL_VENDOR_AMD}},
    {"HipPinned", {.type = ORT_ON_GPU, .vendor = OL_VENDOR_AMD, .memory = ORT_HOST_ACCESSIBLE}},
    {"DML", {.type = ORT_ON_GPU, .vendor = OL_VENDOR_MICROSOFT}},
    {"OpenVINO_GPU", {.type = ORT_ON_GPU, .vendor = OL_VENDOR_INTEL}},
    {"OpenVINO_RT_NPU", {.type = ORT_ON_NPU, .vendor = OL_VENDOR_INTEL}},
    {"QnnHtpShared",
     {.type = ORT_ON_CPU, .vendor = OL_VENDOR_QUALCOMM, .memory = ORT_HOST_ACCESSIBLE}},
    {"WebGPU_Buffer", {.type = ORT_ON_GPU}},
    {"WebNN_Tensor", {.type = ORT_ON_GPU}},
};

const OrtMemoryInfo *ol_ort_cpu_memory(void) {
  static const OrtMemoryInfo cpu = {.name = OL_ORT_CPU_MEMORY};
  return &cpu;
}

bool ol_ort_same_place(const ol_ort_place *a, const ol_ort_place *b) {
  return a->type == b->type && a->memory == b->memory && a->vendor == b->vendor && a->id == b->id &&
         a->alignment == b->alignment;
}

ol_status ol_ort_check_memory(const OrtMemoryInfo *memory) {
  if (!memory) return ol_ort_error(ORT_INVALID_ARGUMENT, "the memory info is NULL");
  if (memory->place.type == ORT_ON_CPU || memory->place.memory == ORT_HOST_ACCESSIBLE) return NULL;
  return ol_ort_error(ORT_INVALID_ARGUMENT,
                      "the memory of '%s' is out of reach: Orlop takes and gives values in the "
                      "CPU's memory only, also when it runs on a device",
                      memory->name);
}

ol_status ol_ort_memory_copy(const OrtMemoryInfo *memory, OrtMemoryInfo **copy) {
  OL_REQUIRE_RESULT(copy);
  OL_REQUIRE(memory);
  size_t name_size = strlen(memory->name) + 1;
  *copy = ol_alloc(1, sizeof(**copy) + name_size);
  if (!*copy) return ol_out_of_memory();
  **copy = *memory;
  (*copy)->name = memcpy(*copy + 1, memory->name, name_size);
  return NULL;
}

void ol_ort_memory_release(OrtMemoryInfo *memory) {
  ol_free(memory);
}

static ol_status CreateMemoryInfo(const char *name, int allocator, int id, int use,
                                  OrtMemoryInfo **memory) {
  OL_REQUIRE_RESULT(memory);
  OL_REQUIRE(name);
  for (size_t i = 0; i < OL_COUNT(known); i++) {
    if (strcmp(name, known[i].name) != 0) continue;
    OrtMemoryInfo wanted = {name, allocator, use, known[i].place};
    if (strcmp(name, OL_ORT_CPU_MEMORY) != 0) wanted.place.id = id;
    return ol_ort_memory_copy(&wanted, memory);
  }
  return ol_ort_error(ORT_INVALID_ARGUMENT,
                      "no kind of memory is named '%s'; the CPU's is '" OL_ORT_CPU_MEMORY "'",
                      name);
}

static ol_status CreateCpuMemoryInfo(int allocator, int use, OrtMemoryInfo **memory) {
  return CreateMemoryInfo(OL_ORT_CPU_MEMORY, allocator, 0, use, memory);
}

static ol_status CreateMemoryInfo_V2(const char *name, OrtMemoryInfoDeviceType type,
                                     uint32_t vendor, int32_t id, OrtDeviceMemoryType kind,
                                     size_t alignment, int allocator, OrtMemoryInfo **memory) {
  OL_REQUIRE_RESULT(memory);
  OL_REQUIRE(name);
  if ((unsigned)type > ORT_ON_NPU)
    return ol_ort_error(ORT_INVALID_ARGUMENT, "%d is not a type of device", (int)type);
  const int cpu_output = -1;
  bool is_shared = kind != ORT_DEVICE_MEMORY;
  const OrtMemoryInfo wanted = {
      .name = name,
      .allocator = allocator,
      .use = is_shared ? cpu_output : 0,
      .place = {type, is_shared ? ORT_HOST_ACCESSIBLE : ORT_DEVICE_MEMORY, vendor, id, alignment},
  };
  return ol_ort_memory_copy(&wanted, memory);
}

static ol_status CompareMemoryInfo(const OrtMemoryInfo *a, const OrtMemoryInfo *b, int *order) {
  OL_REQUIRE(a);
  OL_REQUIRE(b);
  OL_REQUIRE(order);
  bool is_same = strcmp(a->name, b->name) == 0 && a->allocator == b->allocator &&
                 a->use == b->use && ol_ort_same_place(&a->place, &b->place);
  *order = is_same ? 0 : -1;
  return NULL;
}

static ol_status MemoryInfoGetName(const OrtMemoryInfo *memory, const char **name) {
  OL_REQUIRE_RESULT(name);
  OL_REQUIRE(memory);
  *name = memory->name;
  return NULL;
}

static ol_status MemoryInfoGetId(const OrtMemoryInfo *memory, int *id) {
  OL_REQUIRE_RESULT(id);
  OL_REQUIRE(memory);
  *id = memory->place.id;
  return NULL;
}

static ol_status MemoryInfoGetMemType(const OrtMemoryInfo *memory, int *use) {
  OL_REQUIRE_RESULT(use);
  OL_REQUIRE(memory);
  *use = memory->use;
  return NULL;
}

static ol_status MemoryInfoGetType(const OrtMemoryInfo *memory, int *allocator) {
  OL_REQUIRE_RESULT(allocator);
  OL_REQUIRE(memory);
  *allocator = memory->allocator;
  return NULL;
}

static void MemoryInfoGetDeviceType(const OrtMemoryInfo *memory, OrtMemoryInfoDeviceType *type) {
  if (type) *type = memory ? memory->place.type : ORT_ON_CPU;
}

static OrtDeviceMemoryType MemoryInfoGetDeviceMemType(const OrtMemoryInfo *memory) {
  return memory ? memory->place.memory : ORT_DEVICE_MEMORY;
}

static uint32_t MemoryInfoGetVendorId(const OrtMemoryInfo *memory) {
  return memory ? memory->place.vendor : 0;
}

const ol_ort_entry ol_ort_memory_info_slots[] = {
    OL_SLOT(CreateMemoryInfo),
    OL_SLOT(CreateCpuMemoryInfo),
    OL_SLOT(CreateMemoryInfo_V2),
    OL_SLOT(CompareMemoryInfo),
    OL_SLOT(MemoryInfoGetName),
    OL_SLOT(MemoryInfoGetId),
    OL_SLOT(MemoryInfoGetMemType),
    OL_SLOT(MemoryInfoGetType),
    OL_SLOT(MemoryInfoGetDeviceType),
    OL_SLOT(MemoryInfoGetDeviceMemType),
    OL_SLOT(MemoryInfoGetVendorId),
    OL_SLOT_WITH(ReleaseMemoryInfo, ol_ort_memory_release),
    {0},
};
