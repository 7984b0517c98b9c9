/* The names that come closest to a mistyped one. */
#ifndef OL_BASE_SIMILAR_H
#define OL_BASE_SIMILAR_H

#include "base/common.h"

#define OL_MOST_SIMILAR 3

/* Start from zero, and set `typed`. */
typedef struct {
  const char *typed;
  size_t count;
  struct {
    const char *name;
    size_t distance;
  } closest[OL_MOST_SIMILAR]; /* the closest first, and of equals the earliest */
} ol_similar;

/* Keeps `name`, without a copy, if it is a few edits from what was typed or contains that. Edits of
 * case are free. The time is linear in the lengths. */
void ol_similar_offer(ol_similar *similar, const char *name);

#endif
