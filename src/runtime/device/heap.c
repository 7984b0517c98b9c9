#include "runtime/device/heap.h"

#include "base/memory.h"

#define SMALLEST_SIZE ((size_t)256)

/* There are eight sizes from one power of two to the next. */
static size_t rounded(size_t size) {
  size_t step = SMALLEST_SIZE;
  while (step <= size / 16) step *= 2;
  return size > SIZE_MAX - step ? size : ol_round_up(OL_MAX(size, 1), step);
}

static void destroy(ol_heap *heap, ol_allocation *allocation) {
  heap->backend->free(heap->context, allocation->memory);
  ol_free(allocation);
}

static ol_allocation *unlink_idle(ol_heap *heap, ol_allocation **link) {
  ol_allocation *allocation = *link;
  *link = allocation->next;
  heap->idle_bytes -= allocation->size;
  return allocation;
}

/* Keeps the latest, as far as they fit into `room`. */
static void shed_idle(ol_heap *heap, size_t room) {
  for (ol_allocation **link = &heap->idle; *link;) {
    if ((*link)->size <= room) {
      room -= (*link)->size;
      link = &(*link)->next;
    } else {
      destroy(heap, unlink_idle(heap, link));
    }
  }
}

void ol_heap_trim(ol_heap *heap) {
  shed_idle(heap, 0);
  heap->most_used = heap->used_bytes;
}

static bool suits_better(const ol_allocation *a, const ol_allocation *b) {
  return a->size != b->size ? a->size < b->size : a->serial < b->serial;
}

static ol_allocation *reuse(ol_heap *heap, size_t size) {
  ol_allocation **best = NULL;
  for (ol_allocation **link = &heap->idle; *link; link = &(*link)->next) {
    bool fits = (*link)->size >= size && (*link)->size / 2 < size;
    if (fits && (!best || suits_better(*link, *best))) best = link;
  }
  return best ? unlink_idle(heap, best) : NULL;
}

static ol_status allocate(ol_heap *heap, size_t size, void **memory) {
  size_t room = heap->most_used;
  if (heap->limit) {
    if (size > heap->limit - heap->used_bytes)
      return ol_error(ORLOP_OUT_OF_MEMORY, "its limit is %zu bytes", heap->limit);
    room = OL_MIN(room, heap->limit - heap->used_bytes - size);
  }
  shed_idle(heap, room);
  ol_status status = heap->backend->allocate(heap->context, size, memory);
  if (!status || status->code != ORLOP_OUT_OF_MEMORY || !heap->idle) return status;
  ol_status_free(status);
  shed_idle(heap, 0);
  return heap->backend->allocate(heap->context, size, memory);
}

static ol_status create(ol_heap *heap, size_t size, ol_allocation **allocation) {
  ol_allocation *made = ol_alloc(1, sizeof *made);
  if (!made) return ol_out_of_memory();
  *made = (ol_allocation){.size = size, .serial = heap->allocations++};
  ol_status status = allocate(heap, size, &made->memory);
  if (status) {
    ol_free(made);
    return ol_add_context(status, "the device has no room for %zu bytes beside the %zu in use",
                          size, heap->used_bytes);
  }
  *allocation = made;
  return NULL;
}

ol_status ol_heap_take(ol_heap *heap, size_t size, bool is_lasting, ol_allocation **allocation) {
  size = is_lasting ? OL_MAX(size, 1) : rounded(size);
  *allocation = is_lasting ? NULL : reuse(heap, size);
  if (!*allocation) OL_TRY(create(heap, size, allocation));
  (*allocation)->is_lasting = is_lasting;
  heap->used_bytes += (*allocation)->size;
  heap->most_used = OL_MAX(heap->most_used, heap->used_bytes);
  return NULL;
}

void ol_heap_give_back(ol_heap *heap, ol_allocation *allocation) {
  heap->used_bytes -= allocation->size;
  if (allocation->is_lasting) {
    destroy(heap, allocation);
    return;
  }
  allocation->next = heap->idle;
  heap->idle = allocation;
  heap->idle_bytes += allocation->size;
}
