/* Relu, and Clip with constant bounds, become Clamp on float32. Its gradient is ClampGrad(dy, y),
 * which passes dy where the clamped y lies strictly between the bounds. Operators that fuse either
 * take the same two attributes, "min" and "max". */
#ifndef OL_OPS_MATH_CLAMP_H
#define OL_OPS_MATH_CLAMP_H

#include <math.h>

#include "graph/attribute.h"
#include "kernels/bounds.h"

/* Also the parameters of Clamp and ClampGrad. */
static inline ol_bounds ol_attr_bounds(ol_attr_reader *reader) {
  ol_bounds bounds;
  bounds.min = ol_attr_float(reader, "min", -INFINITY);
  bounds.max = ol_attr_float(reader, "max", INFINITY);
  return bounds;
}

#define OL_BOUNDS_ATTRS(bounds) OL_FLOAT("min", (bounds).min), OL_FLOAT("max", (bounds).max)

#endif
