/* Orlop's allocators hold no state, so they are static, and outlive whatever a client releases. */
#include "base/memory.h"
#include "compat/environment/memory_info.h"

/* The version of the API from which an allocator has GetStats. */
#define FIRST_WITH_STATISTICS 23

typedef struct {
  OrtAllocator functions;
  OrtMemoryInfo memory;
} own_allocator;

/* ONNX Runtime's blocks come from the C library's heap, so clients get away with calling free. */
static void *allocate(OrtAllocator *self, size_t size) {
  return size ? ol_alloc_on_heap(size) : NULL;
}

static void *allocate_on_stream(OrtAllocator *self, size_t size, void *stream) {
  return allocate(self, size);
}

static void give_back(OrtAllocator *self, void *block) {
  ol_free_on_heap(block);
}

static const OrtMemoryInfo *describe(const OrtAllocator *self) {
  return &((const own_allocator *)self)->memory;
}

static ol_status give_no_statistics(const OrtAllocator *self, OrtKeyValuePairs **statistics) {
  OL_REQUIRE(statistics);
  return ol_ort_pairs_create(statistics);
}

static ol_status shrink(OrtAllocator *self) {
  ol_trim_heap();
  return NULL;
}

#define FUNCTIONS                                                    \
  {OL_ORT_VERSION, allocate,           give_back,          describe, \
   allocate,       give_no_statistics, allocate_on_stream, shrink}

/* They differ only in the type that they report, which clients compare with what they asked for. */
static own_allocator plain = {FUNCTIONS, {.name = OL_ORT_CPU_MEMORY}};
static own_allocator of_sessions = {FUNCTIONS,
                                    {.name = OL_ORT_CPU_MEMORY, .allocator = ORT_ARENA_ALLOCATOR}};

OrtAllocator *ol_ort_default_allocator(void) {
  return &plain.functions;
}

bool ol_ort_is_own_allocator(const OrtAllocator *allocator) {
  return allocator == &plain.functions || allocator == &of_sessions.functions;
}

ol_status ol_ort_allocator_create(const OrtMemoryInfo *memory, OrtAllocator **allocator) {
  OL_REQUIRE_RESULT(allocator);
  OL_REQUIRE(memory);
  if (!ol_ort_same_place(&memory->place, &plain.memory.place)) {
    return ol_ort_error(ORT_INVALID_ARGUMENT,
                        "Orlop has no allocator for '%s', only for the CPU's ordinary memory",
                        memory->name);
  }
  *allocator = &of_sessions.functions;
  return NULL;
}

ol_status ol_ort_allocate(OrtAllocator *allocator, size_t size, void **block) {
  OL_REQUIRE_RESULT(block);
  OL_REQUIRE(allocator);
  OL_REQUIRE(allocator->Alloc);
  if (size == 0) return NULL;
  *block = allocator->Alloc(allocator, size);
  return *block ? NULL : ol_out_of_memory();
}

ol_status ol_ort_give_string(OrtAllocator *allocator, const char *text, char **copy) {
  OL_REQUIRE_RESULT(copy);
  OL_REQUIRE(text);
  void *block;
  size_t size = strlen(text) + 1;
  OL_TRY(ol_ort_allocate(allocator, size, &block));
  *copy = memcpy(block, text, size);
  return NULL;
}

static ol_status GetAllocatorWithDefaultOptions(OrtAllocator **allocator) {
  OL_REQUIRE(allocator);
  *allocator = ol_ort_default_allocator();
  return NULL;
}

static ol_status CreateAllocator(const void *session, const OrtMemoryInfo *memory,
                                 OrtAllocator **allocator) {
  OL_REQUIRE_RESULT(allocator);
  OL_REQUIRE(session);
  return ol_ort_allocator_create(memory, allocator);
}

static void ReleaseAllocator(OrtAllocator *allocator) {}

static ol_status AllocatorFree(OrtAllocator *allocator, void *block) {
  OL_REQUIRE(allocator);
  OL_REQUIRE(allocator->Free);
  allocator->Free(allocator, block);
  return NULL;
}

static ol_status AllocatorGetInfo(const OrtAllocator *allocator, const OrtMemoryInfo **memory) {
  OL_REQUIRE_RESULT(memory);
  OL_REQUIRE(allocator);
  OL_REQUIRE(allocator->Info);
  *memory = allocator->Info(allocator);
  return NULL;
}

static ol_status AllocatorGetStats(const OrtAllocator *allocator, OrtKeyValuePairs **statistics) {
  OL_REQUIRE_RESULT(statistics);
  OL_REQUIRE(allocator);
  if (allocator->version < FIRST_WITH_STATISTICS || !allocator->GetStats)
    return give_no_statistics(allocator, statistics);
  return allocator->GetStats(allocator, statistics);
}

const ol_ort_entry ol_ort_allocator_slots[] = {
    OL_SLOT(GetAllocatorWithDefaultOptions),
    OL_SLOT(CreateAllocator),
    OL_SLOT(ReleaseAllocator),
    OL_SLOT_WITH(AllocatorAlloc, ol_ort_allocate),
    OL_SLOT(AllocatorFree),
    OL_SLOT(AllocatorGetInfo),
    OL_SLOT(AllocatorGetStats),
    {0},
};
