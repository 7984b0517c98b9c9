#include "kernels/commands.h"

#include <string.h>

static bool continues(const ol_walk *walk, size_t size, const ptrdiff_t *strides) {
  if (walk->rank == 0) return false;
  for (size_t i = 0; i <= OL_MAP_INPUTS; i++) {
    if (walk->axes[walk->rank - 1].strides[i] != strides[i] * (ptrdiff_t)size) return false;
  }
  return true;
}

bool ol_walk_add_axis(ol_walk *walk, size_t size, const ptrdiff_t strides[1 + OL_MAP_INPUTS]) {
  if (size == 1) return true;
  if (!continues(walk, size, strides)) {
    if (walk->rank == OL_WALK_AXES) return false;
    walk->axes[walk->rank++].size = 1;
  }
  walk->axes[walk->rank - 1].size *= size;
  memcpy(walk->axes[walk->rank - 1].strides, strides, sizeof walk->axes->strides);
  return true;
}
