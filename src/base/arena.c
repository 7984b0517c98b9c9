#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <string.h>

#include "base/ceiling.h"
#include "base/faults.h"
#include "base/memory.h"
#include "base/poison.h"

#define SMALLEST_CHUNK ((size_t)2048)
#define LARGEST_SHARED_CHUNK ((size_t)64 << 10)

struct ol_arena_chunk {
  struct ol_arena_chunk *previous;
  size_t size;
  alignas(max_align_t) char bytes[];
};

static bool add_chunk(ol_arena *arena, size_t needed) {
  size_t size = OL_MIN(arena->total + SMALLEST_CHUNK, LARGEST_SHARED_CHUNK);
  size = OL_MAX(size, needed);
  struct ol_arena_chunk *chunk = ol_alloc(1, sizeof *chunk + size);
  if (!chunk || !ol_claim_block(size)) {
    ol_free(chunk);
    return false;
  }
  ASAN_POISON_MEMORY_REGION(chunk->bytes, size);
  chunk->size = size;
  chunk->previous = arena->chunks;
  *arena = (ol_arena){chunk, chunk->bytes, size, arena->total + size};
  return true;
}

void *ol_arena_alloc(ol_arena *arena, size_t count, size_t size) {
  size_t total;
  if (!OL_CHECKED_MUL(count, size, &total) || total > SIZE_MAX / 2) return NULL;
  if (ol_arena_block_must_fail()) return NULL;
  size_t taken = ol_round_up(OL_MAX(total, 1) + OL_POISONED_GAP, alignof(max_align_t));
  if (taken > arena->left && !add_chunk(arena, taken)) return NULL;
  void *block = arena->next;
  ASAN_UNPOISON_MEMORY_REGION(block, total);
  arena->next += taken;
  arena->left -= taken;
  return block;
}

void *ol_arena_copy(ol_arena *arena, const void *items, size_t count, size_t size) {
  void *copy = ol_arena_alloc(arena, count, size);
  if (copy && count && size) memcpy(copy, items, count * size);
  return copy;
}

char *ol_arena_substring(ol_arena *arena, const char *text, size_t length) {
  char *copy = ol_arena_alloc(arena, length + 1, 1);
  if (copy && length) memcpy(copy, text, length);
  return copy;
}

char *ol_arena_string(ol_arena *arena, const char *text) {
  return ol_arena_substring(arena, text, strlen(text));
}

char *ol_arena_concat(ol_arena *arena, const char *head, const char *tail) {
  size_t size = strlen(head) + strlen(tail) + 1;
  char *text = ol_arena_alloc(arena, size, 1);
  if (text) snprintf(text, size, "%s%s", head, tail);
  return text;
}

void ol_arena_release(ol_arena *arena) {
  while (arena->chunks) {
    struct ol_arena_chunk *previous = arena->chunks->previous;
    ol_unclaim_block(arena->chunks->size);
    ol_free(arena->chunks);
    arena->chunks = previous;
  }
  *arena = (ol_arena){0};
}

bool ol_list_grow(ol_arena *arena, void *items_pointer, size_t *capacity, size_t item_size) {
  size_t larger = *capacity ? *capacity * 2 : 4;
  void *grown = ol_arena_alloc(arena, larger, item_size);
  if (!grown) return false;
  void *items;
  memcpy((void *)&items, items_pointer, sizeof items);
  if (*capacity) memcpy(grown, items, *capacity * item_size);
  memcpy(items_pointer, (void *)&grown, sizeof grown);
  *capacity = larger;
  return true;
}
