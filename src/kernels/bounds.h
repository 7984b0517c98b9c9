/* The range that a clamping activation keeps its results in. */
#ifndef OL_KERNELS_BOUNDS_H
#define OL_KERNELS_BOUNDS_H

#include <math.h>
#include <stdbool.h>

typedef struct {
  float min, max;
} ol_bounds;

#define OL_UNBOUNDED ((ol_bounds){-INFINITY, INFINITY})

static inline bool ol_bounded(ol_bounds bounds) {
  return bounds.min != -INFINITY || bounds.max != INFINITY;
}

#endif
