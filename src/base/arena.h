/* Memory that is freed all at once, and lists that grow in it. A zeroed arena or list is empty.
 * Each function returns NULL or false when memory runs out. */
#ifndef OL_BASE_ARENA_H
#define OL_BASE_ARENA_H

#include "base/common.h"

typedef struct {
  struct ol_arena_chunk *chunks;
  char *next;
  size_t left;
  size_t total;
} ol_arena;

/* Zeroed, and aligned for any type. */
void *ol_arena_alloc(ol_arena *arena, size_t count, size_t size);
void *ol_arena_copy(ol_arena *arena, const void *items, size_t count, size_t size);

/* A copy of `length` bytes with a zero after them. */
char *ol_arena_substring(ol_arena *arena, const char *text, size_t length);
char *ol_arena_string(ol_arena *arena, const char *text);

char *ol_arena_concat(ol_arena *arena, const char *head, const char *tail);

/* Leaves the arena empty and usable. */
void ol_arena_release(ol_arena *arena);

#define OL_NEW(arena, type, count) ((type *)ol_arena_alloc(arena, count, sizeof(type)))

#define OL_LIST(type) \
  struct {            \
    type *items;      \
    size_t count;     \
    size_t capacity;  \
  }

bool ol_list_grow(ol_arena *arena, void *items_pointer, size_t *capacity, size_t item_size);

/* Appends to a list, whose items may move. */
#define OL_PUSH(arena, list, item)                                                         \
  (((list).count < (list).capacity ||                                                      \
    ol_list_grow(arena, (void *)&(list).items, &(list).capacity, sizeof *(list).items)) && \
   ((list).items[(list).count++] = (item), true))

#endif
