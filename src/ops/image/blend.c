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

bool ol_transpose_table(ol_blend_table *table, size_t points, size_t pixels, ol_arena *arena) {
  size_t *counts = OL_NEW(arena, size_t, pixels);
  size_t *starts = OL_NEW(arena, size_t, pixels + 1);
  if (!counts || !starts) return false;
  for (size_t point = 0; point < points; point++) {
    const ol_term *read = ol_terms_of(table, point);
    for (size_t k = 0; k < table->counts[point]; k++)
      starts[read[k].index + 1] += read[k].weight != 0;
  }
  for (size_t pixel = 0; pixel < pixels; pixel++) starts[pixel + 1] += starts[pixel];

  ol_term *terms = OL_NEW(arena, ol_term, starts[pixels]);
  if (!terms) return false;
  for (size_t point = 0; point < points; point++) {
    const ol_term *read = ol_terms_of(table, point);
    for (size_t k = 0; k < table->counts[point]; k++) {
      size_t pixel = read[k].index;
      if (read[k].weight != 0)
        terms[starts[pixel] + counts[pixel]++] = (ol_term){point, read[k].weight};
    }
  }
  *table =
      (ol_blend_table){terms, counts, ol_ceil_div(starts[pixels], OL_MAX(pixels, 1)), 0, starts};
  return true;
}

double ol_cubic_weight(double distance, double a) {
  double d = fabs(distance);
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

double ol_cubic_slope(double distance, double a) {
  double d = fabs(distance);
  double sign = distance < 0 ? -1 : 1;
  if (d <= 1) return sign * (3 * (a + 2) * d - 2 * (a + 3)) * d;
  return d < 2 ? sign * a * (d - 2) * (3 * d - 4) : 0;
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
