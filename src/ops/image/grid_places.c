#include "ops/image/grid_places.h"

#include <math.h>

#include "ops/common.h"

enum { X, GRID };

static const size_t axis_widths[] = {
    [OL_SAMPLE_LINEAR] = 2, [OL_SAMPLE_NEAREST] = 1, [OL_SAMPLE_CUBIC] = 4};

#define CUBIC_COEFFICIENT (-0.75)

/* A task weighs a block of places once, and applies that to every channel. */
#define BLOCK_TERMS ((size_t)1024)

ol_status ol_bind_grid(ol_bind *c) {
  ol_grid_args *a = c->args;
  *a = (ol_grid_args){*(const ol_grid_params *)c->params, *c->in[0], c->in[1]->dtype, .width = 1};
  if (ol_type_span(&a->x, 2, a->x.rank) == 0) return OL_BAD_INPUT("the images have no pixels");
  for (int i = 2; i < a->x.rank; i++) a->width *= axis_widths[a->params.mode];
  a->places = ol_type_span(c->in[GRID], 1, a->x.rank - 1);
  a->block_places = ol_ceil_div(BLOCK_TERMS, a->width);
  a->blocks = ol_ceil_div(a->places, a->block_places);
  size_t place_size = a->width * sizeof(ol_term) + sizeof(size_t) + 2 * sizeof(double);
  a->thread_scratch = ol_round_up(a->block_places * place_size, OL_ALIGNMENT);
  c->scratch_size = c->threads * a->thread_scratch;
  return NULL;
}

/* The pixel that stands for one that may lie outside, or -1 for none. */
static int64_t padded_pixel(const ol_grid_params *p, int64_t pixel, int64_t size) {
  if (pixel >= 0 && pixel < size) return pixel;
  if (p->padding == OL_OUTSIDE_ZEROS) return -1;
  if (p->padding == OL_OUTSIDE_BORDER || size == 1) return pixel < 0 ? 0 : size - 1;
  int64_t period = 2 * (p->align_corners ? size - 1 : size);
  pixel = (pixel % period + period) % period;
  return pixel < size ? pixel : period - pixel - !p->align_corners;
}

static double weight_at(ol_sample_mode mode, double distance) {
  return mode == OL_SAMPLE_CUBIC ? ol_cubic_weight(distance, CUBIC_COEFFICIENT)
                                 : 1 - fabs(distance);
}

/* On a pixel, the linear slope is that towards the next one. */
static double slope_at(ol_sample_mode mode, double distance) {
  if (mode == OL_SAMPLE_CUBIC) return ol_cubic_slope(distance, CUBIC_COEFFICIENT);
  return distance < 0 ? 1 : -1;
}

/* With `slopes`, the weights are their derivatives by the coordinate. */
static size_t weigh_axis(const ol_grid_params *p, double coordinate, int64_t size, bool slopes,
                         ol_term *terms) {
  const double farthest = 0x1p50;
  double place = p->align_corners ? (coordinate + 1) / 2 * (double)(size - 1)
                                  : ((coordinate + 1) * (double)size - 1) / 2;
  if (isnan(place)) return 0;
  place = OL_MIN(OL_MAX(place, -farthest), farthest);
  if (p->mode == OL_SAMPLE_NEAREST) place = nearbyint(place);
  int64_t first = (int64_t)floor(place) - (p->mode == OL_SAMPLE_CUBIC);
  size_t count = 0;
  for (int64_t at = first; at < first + (int64_t)axis_widths[p->mode]; at++) {
    int64_t pixel = padded_pixel(p, at, size);
    double distance = place - (double)at;
    double weight = slopes ? slope_at(p->mode, distance) * (double)(size - p->align_corners) / 2
                           : weight_at(p->mode, distance);
    if (pixel >= 0) terms[count++] = (ol_term){(size_t)pixel, weight};
  }
  return count;
}

static size_t weigh_place(const ol_grid_args *a, const void *grid, size_t place, size_t slope,
                          ol_term *terms) {
  size_t spatial = (size_t)a->x.rank - 2;
  size_t count = 1;
  terms[0] = (ol_term){0, 1};
  for (size_t i = 0; i < spatial; i++) {
    ol_term next[4];
    int64_t size = a->x.dims[2 + i];
    size_t index = spatial - 1 - i;
    double coordinate = ol_read_number(a->grid_dtype, grid, place * spatial + index);
    size_t next_count = weigh_axis(&a->params, coordinate, size, index == slope, next);
    count = ol_extend_terms(terms, count, next, next_count, (size_t)size);
  }
  return count;
}

ol_place_block ol_weigh_block(const ol_run *r, size_t index, size_t slope, size_t thread) {
  const ol_grid_args *a = r->args;
  size_t image = index / a->blocks;
  size_t first = index % a->blocks * a->block_places;
  size_t n = OL_MIN(a->block_places, a->places - first);
  ol_term *terms = (void *)((char *)r->scratch + thread * a->thread_scratch);
  double *sums = (void *)(terms + n * a->width);
  size_t *counts = (void *)(sums + 2 * n);
  for (size_t i = 0; i < n; i++) {
    counts[i] =
        weigh_place(a, r->in[GRID], image * a->places + first + i, slope, terms + i * a->width);
  }
  return (ol_place_block){image, first, n, {terms, counts, a->width}, sums, sums + n};
}
