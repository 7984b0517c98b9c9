#include "ops/image/blend.h"

#include <math.h>

#define T float
#define FN(name) name##_float32
#include "ops/image/blend_loops.inc"

#define T double
#define FN(name) name##_float64
#include "ops/image/blend_loops.inc"

const ol_blender *ol_blender_for(orlop_dtype dtype) {
  return dtype == ORLOP_FLOAT32 ? &blender_float32 : &blender_float64;
}

double ol_cubic_weight(double distance, double a) {
  double d = fabs(distance);
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

size_t ol_extend_terms(ol_term *terms, size_t count, const ol_term *next, size_t next_count,
                       size_t size) {
  for (size_t i = count; i-- > 0;) { /* backwards, since it works in place */
    ol_term outer = terms[i];
    for (size_t k = 0; k < next_count; k++) {
      terms[i * next_count + k] =
          (ol_term){outer.index * size + next[k].index, outer.weight * next[k].weight};
    }
  }
  return count * next_count;
}
