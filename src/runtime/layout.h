/* Placing a plan's blocks in one arena, so that no two that are alive at once overlap. */
#ifndef OL_RUNTIME_LAYOUT_H
#define OL_RUNTIME_LAYOUT_H

#include "base/arena.h"
#include "base/status.h"

typedef struct {
  size_t size;
  size_t first, last; /* the times at which it is written and last read */
  size_t offset;
} ol_lifetime;

/* `blocks` are in the order of their `first`, and all times are below `duration`. Sets each offset
 * to a multiple of OL_ALIGNMENT, and *size to the size of the arena. */
ol_status ol_lay_out(ol_lifetime *const *blocks, size_t count, size_t duration, ol_arena *scratch,
                     size_t *size);

#endif
