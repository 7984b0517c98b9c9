/* The driver API's memory. A device's address is the host's with a high bit set, so the host
 * crashes if it follows one. So does a kernel that strays to the pages around an allocation. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "stand_in.h"

#define DEVICE_BIT ((uintptr_t)1 << 55)
#define ALIGNMENT ((size_t)256)

/* Fresh memory has this in each byte, which makes each float a NaN. */
#define UNWRITTEN 0xff

typedef struct allocation {
  struct allocation *next;
  unsigned char *mapping, *bytes;
  size_t mapping_size, size;
} allocation;

static allocation *allocations;
static size_t used;

static size_t round_up(size_t size, size_t step) {
  return (size + step - 1) / step * step;
}

static CUdeviceptr address_of(const allocation *a) {
  return (uintptr_t)a->bytes | DEVICE_BIT;
}

static void *reach_integer(CUdeviceptr address, size_t size, size_t alignment) {
  if (address % alignment) broken("%#llx is not aligned to %zu bytes", address, alignment);
  for (const allocation *a = allocations; a; a = a->next) {
    size_t offset = address - address_of(a);
    if (offset < a->size && size <= a->size - offset) return a->bytes + offset;
  }
  broken("the %zu bytes at %#llx lie in no allocation", size, address);
}

void *reach(const void *address, size_t size, size_t alignment) {
  return reach_integer((uintptr_t)address, size, alignment);
}

void require_apart(const void *a, size_t a_size, const void *b, size_t b_size) {
  if ((uintptr_t)a < (uintptr_t)b + b_size && (uintptr_t)b < (uintptr_t)a + a_size)
    broken("what is written at %p overlaps the operand at %p", a, b);
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
  CALL(CUDA_ERROR_OUT_OF_MEMORY);
  require_context();
  require_no_capture();
  REQUIRE(size > 0);
  size_t capacity = (size_t)setting("STAND_IN_MEMORY", 4L << 30);
  if (size > capacity || used + size > capacity) return CUDA_ERROR_OUT_OF_MEMORY;

  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  size_t usable = round_up(size, page);
  allocation *a = zeroed(sizeof *a);
  *a = (allocation){.next = allocations, .mapping_size = usable + 2 * page, .size = size};
  a->mapping = mmap(NULL, a->mapping_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(a->mapping != MAP_FAILED);
  REQUIRE(mprotect(a->mapping + page, usable, PROT_READ | PROT_WRITE) == 0);
  memset(a->mapping + page, UNWRITTEN, usable);
  a->bytes = a->mapping + page + usable - round_up(size, ALIGNMENT);
  allocations = a;
  used += size;
  hold(1);
  *address = address_of(a);
  return CUDA_SUCCESS;
}

/* It need not wait, so it does not: work that is pending then finds its memory gone. */
CUresult cuMemFree(CUdeviceptr address) {
  CALL(CUDA_ERROR_UNKNOWN);
  require_context();
  require_no_capture();
  allocation **link = &allocations;
  while (*link && address_of(*link) != address) link = &(*link)->next;
  allocation *a = *link;
  if (!a) broken("%#llx starts no allocation", address);
  for (size_t i = a->size; i < round_up(a->size, ALIGNMENT); i++) {
    if (a->bytes[i] != UNWRITTEN) broken("byte %zu of only %zu was written", i, a->size);
  }
  *link = a->next;
  used -= a->size;
  hold(-1);
  munmap(a->mapping, a->mapping_size);
  free(a);
  return CUDA_SUCCESS;
}

/* Copies wait their turn, as they do for pinned memory. */
typedef struct {
  CUdeviceptr device;
  const void *from; /* the host's, of which one is NULL */
  void *to;
  size_t size;
} copy;

static void do_copy(const void *arguments) {
  const copy *c = arguments;
  void *bytes = reach_integer(c->device, c->size, 1);
  memcpy(c->to ? c->to : bytes, c->to ? bytes : c->from, c->size);
}

static CUresult start_copy(CUstream stream, copy c) {
  require_no_capture();
  enqueue(stream, do_copy, &c, sizeof c);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
  CALL(CUDA_ERROR_UNKNOWN);
  return start_copy(stream, (copy){to, .from = from, .size = size});
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream) {
  CALL(CUDA_ERROR_UNKNOWN);
  return start_copy(stream, (copy){from, .to = to, .size = size});
}
