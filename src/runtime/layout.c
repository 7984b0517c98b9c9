/* One walk through time with a best-fit list of gaps. Placing the largest blocks first packs a
 * little tighter, but is quadratic, and a decoder needs a new plan for every token. */
#include "runtime/layout.h"

#include <string.h>

/* Each block searches the list, so past this length its smallest gap is given up. */
#define MOST_GAPS ((size_t)2048)

typedef struct {
  size_t begin, end;
} gap;

/* In order of address, and never touching. The last reaches to SIZE_MAX. */
typedef struct {
  gap *items;
  size_t count;
} gap_list;

static void remove_gap(gap_list *gaps, size_t index) {
  gaps->count--;
  memmove(&gaps->items[index], &gaps->items[index + 1], (gaps->count - index) * sizeof(gap));
}

static size_t room_in(const gap *g) {
  return g->end - g->begin;
}

static void give_up_smallest(gap_list *gaps) {
  size_t smallest = 0;
  for (size_t i = 1; i < gaps->count; i++) {
    if (room_in(&gaps->items[i]) < room_in(&gaps->items[smallest])) smallest = i;
  }
  remove_gap(gaps, smallest);
}

static size_t take(gap_list *gaps, size_t size) {
  gap *best = &gaps->items[gaps->count - 1];
  for (gap *candidate = gaps->items; candidate < gaps->items + gaps->count; candidate++) {
    if (room_in(candidate) >= size && room_in(candidate) < room_in(best)) best = candidate;
  }
  size_t offset = best->begin;
  best->begin += size;
  if (best->begin == best->end) remove_gap(gaps, (size_t)(best - gaps->items));
  return offset;
}

static void give_back(gap_list *gaps, gap freed) {
  size_t next = 0;
  while (gaps->items[next].begin < freed.end) next++;
  if (next > 0 && gaps->items[next - 1].end == freed.begin) {
    freed.begin = gaps->items[--next].begin;
    remove_gap(gaps, next);
  }
  if (gaps->items[next].begin == freed.end) {
    gaps->items[next].begin = freed.begin;
    return;
  }
  memmove(&gaps->items[next + 1], &gaps->items[next], (gaps->count++ - next) * sizeof(gap));
  gaps->items[next] = freed;
  if (gaps->count > MOST_GAPS) give_up_smallest(gaps);
}

static size_t padded_size(const ol_lifetime *block) {
  return ol_round_up(OL_MAX(block->size, 1), OL_ALIGNMENT);
}

ol_status ol_lay_out(ol_lifetime *const *blocks, size_t count, size_t duration, ol_arena *scratch,
                     size_t *size) {
  /* For each time, a chain of the blocks that end then. Links are indices plus 1. */
  size_t *ending = OL_NEW(scratch, size_t, duration);
  size_t *next_ending = OL_NEW(scratch, size_t, count);
  gap_list gaps = {OL_NEW(scratch, gap, count + 1), 1};
  if (!ending || !next_ending || !gaps.items) return ol_out_of_memory();
  gaps.items[0] = (gap){0, SIZE_MAX};

  *size = 0;
  size_t now = 0;
  for (size_t i = 0; i < count; i++) {
    ol_lifetime *block = blocks[i];
    for (; now < block->first; now++) {
      for (size_t link = ending[now]; link; link = next_ending[link - 1]) {
        const ol_lifetime *ended = blocks[link - 1];
        give_back(&gaps, (gap){ended->offset, ended->offset + padded_size(ended)});
      }
    }
    if (*size > SIZE_MAX / 4) return ol_out_of_memory();
    block->offset = take(&gaps, padded_size(block));
    *size = OL_MAX(*size, block->offset + padded_size(block));
    next_ending[i] = ending[block->last];
    ending[block->last] = i + 1;
  }
  return NULL;
}
