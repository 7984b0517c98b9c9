/* Weighted sums of pixels in float32 or float64, which all resampling comes down to. */
#ifndef OL_OPS_IMAGE_BLEND_H
#define OL_OPS_IMAGE_BLEND_H

#include "base/arena.h"
#include "tensor/dtype.h"

typedef struct {
  size_t index;
  double weight;
} ol_term;

/* Point i has counts[i] terms, from terms[i * width] on. One with none gets `fill`. */
typedef struct {
  ol_term *terms;
  size_t *counts;
  size_t width;
  double fill;

  /* If not NULL, where each point's terms begin. `width` is then their mean count. */
  size_t *starts;
} ol_blend_table;

static inline const ol_term *ol_terms_of(const ol_blend_table *table, size_t point) {
  return table->terms + (table->starts ? table->starts[point] : point * table->width);
}

/* Turns a table of `points` over `pixels` into the one that takes gradients the other way. So they
 * too are gathered, and threads share no sum. Returns false if memory runs out. */
bool ol_transpose_table(ol_blend_table *table, size_t points, size_t pixels, ol_arena *arena);

typedef struct {
  size_t element_size;

  /* y[i] = the sum of weight * x[index] over the terms of point first + i, for i below n. */
  void (*points)(const ol_blend_table *table, size_t first, size_t n, const void *x, void *y);

  /* y[i] += the sum of weight * x[index * stride + i] over `count` terms, for i below n. */
  void (*add_rows)(const ol_term *terms, size_t count, const void *x, size_t stride, size_t n,
                   void *y);

  /* The same with = for +=. It needs a term. */
  void (*set_rows)(const ol_term *terms, size_t count, const void *x, size_t stride, size_t n,
                   void *y);

  /* y[i] = max(y[i], weight * x[index * n + i]) */
  void (*max_row)(ol_term term, const void *x, size_t n, void *y);

  void (*fill)(double value, size_t n, void *y);

  /* The gradient of `points`: dx[index] += weight * dy[i] over the terms of point i. */
  void (*scatter_points)(const ol_blend_table *table, size_t n, const void *dy, void *dx);

  /* The gradient of `add_rows`: dx[index * stride + i] += weight * dy[i] */
  void (*scatter_rows)(const ol_term *terms, size_t count, const void *dy, size_t stride, size_t n,
                       void *dx);

  /* The gradient of `max_row`. Where the term gave y[i], it takes dy[i] and leaves zero there, so
   * the first of equal terms wins. Rows of x and dx lie `stride` apart. */
  void (*claim_row)(ol_term term, const void *x, const void *y, void *dy, size_t stride, size_t n,
                    void *dx);

  /* sums[i] += a[i] * b[i] */
  void (*add_products)(size_t n, const void *a, const void *b, double *sums);

  double (*dot)(size_t n, const void *a, const void *b);
} ol_blender;

const ol_blender *ol_blender_for(orlop_dtype dtype);

/* The weight of a pixel at this distance in cubic convolution, with the coefficient `a`. */
double ol_cubic_weight(double distance, double a);

/* Its derivative by the signed distance. */
double ol_cubic_slope(double distance, double a);

/* Extends `count` terms over the earlier axes by one of `size` pixels, of which `next` are read.
 * Returns how many there are then. */
size_t ol_extend_terms(ol_term *terms, size_t count, const ol_term *next, size_t next_count,
                       size_t size);

#endif
