#include "data/pictures/resize.h"

#include <math.h>
#include <stdlib.h>

#include "base/common.h"
#include "base/memory.h"
#include "base/random.h"
#include "data/pictures/decode.h"

/* A random part's proportions differ from the whole's by up to this factor. */
#define MOST_DISTORTION (4.0 / 3)

/* One direction of the upright picture. */
typedef struct {
  size_t size;
  ptrdiff_t step;       /* from pixel to pixel, in samples */
  double start, length; /* of the part that is used, in pixels */
} direction;

typedef struct {
  const uint16_t *corner;
  size_t channels;
  direction down, across;
} view;

static void reverse(view *v, direction *d) {
  v->corner += (ptrdiff_t)(d->size - 1) * d->step;
  d->step = -d->step;
}

static view upright(const picture *p) {
  static const struct {
    bool transposed, upside_down, mirrored;
  } turns[] = {[2] = {false, false, true}, {false, true, true}, {false, true, false},
               {true, false, false},       {true, false, true}, {true, true, true},
               {true, true, false}};
  direction rows = {p->height, (ptrdiff_t)(p->width * p->channels), 0, (double)p->height};
  direction columns = {p->width, (ptrdiff_t)p->channels, 0, (double)p->width};
  bool transposed = turns[p->orientation].transposed;
  view v = {p->samples, p->channels, transposed ? columns : rows, transposed ? rows : columns};
  if (turns[p->orientation].upside_down) reverse(&v, &v.down);
  if (turns[p->orientation].mirrored) reverse(&v, &v.across);
  return v;
}

static void narrow(direction *d, double share, double place) {
  if (share >= 1) return;
  d->start += d->length * (1 - share) * place;
  d->length *= share;
}

static void choose_part(view *v, const picture_format *format, variation how) {
  uint64_t state = how.seed;
  if (how.flips && random_bits(&state) % 2) reverse(v, &v->across);
  if (format->crops) {
    double excess =
        v->across.length / v->down.length * (double)format->height / (double)format->width;
    narrow(&v->across, 1 / excess, 0.5);
    narrow(&v->down, excess, 0.5);
  }
  if (how.least_area == 0) return;
  double area = how.least_area + (1 - how.least_area) * random_fraction(&state);
  double widest = fmin(MOST_DISTORTION, 1 / area);
  double proportion = pow(widest, 2 * random_fraction(&state) - 1);
  narrow(&v->across, sqrt(area * proportion), random_fraction(&state));
  narrow(&v->down, sqrt(area / proportion), random_fraction(&state));
}

/* A triangle filter: bilinear where it enlarges, and an average of all it covers where it shrinks.
 */
typedef struct {
  size_t most_taps;
  size_t *firsts, *counts; /* for each result */
  float *weights;
} filter;

static filter make_filter(const direction *d, size_t results) {
  double scale = d->length / (double)results, reach = fmax(scale, 1);
  filter f = {(size_t)(2 * reach) + 2, allocate(results, sizeof(size_t)),
              allocate(results, sizeof(size_t))};
  f.weights = allocate(results * f.most_taps, sizeof(float));
  for (size_t i = 0; i < results; i++) {
    double centre = d->start + ((double)i + 0.5) * scale, total = 0;
    f.firsts[i] = (size_t)fmax(centre - reach + 0.5, 0);
    f.counts[i] = MIN((size_t)(centre + reach + 0.5), d->size) - f.firsts[i];
    float *weights = f.weights + i * f.most_taps;
    for (size_t t = 0; t < f.counts[i]; t++) {
      weights[t] = (float)fmax(1 - fabs((double)(f.firsts[i] + t) + 0.5 - centre) / reach, 0);
      total += weights[t];
    }
    for (size_t t = 0; t < f.counts[i]; t++) weights[t] /= (float)total;
  }
  return f;
}

static void filter_release(filter *f) {
  free(f->firsts);
  free(f->counts);
  free(f->weights);
}

static void resize_row(const view *v, const uint16_t *row, const filter *f, size_t width,
                       float *to) {
  for (size_t x = 0; x < width; x++) {
    const float *weights = f->weights + x * f->most_taps;
    for (size_t c = 0; c < v->channels; c++) {
      const uint16_t *first = row + (ptrdiff_t)f->firsts[x] * v->across.step + c;
      float sum = 0;
      for (size_t t = 0; t < f->counts[x]; t++)
        sum += weights[t] * (float)first[(ptrdiff_t)t * v->across.step];
      *to++ = sum / (WHITE / 255.0F);
    }
  }
}

static void store_row(const float *row, size_t channels, const picture_format *format, size_t y,
                      float *to) {
  size_t pixel_step = format->channels_last ? format->channels : 1;
  size_t channel_step = format->channels_last ? 1 : format->height * format->width;
  to += y * format->width * pixel_step;
  for (size_t x = 0; x < format->width; x++, row += channels, to += pixel_step) {
    if (channels > format->channels) { /* the luma of ITU-R BT.601 */
      *to = 0.299F * row[0] + 0.587F * row[1] + 0.114F * row[2];
      continue;
    }
    for (size_t c = 0; c < format->channels; c++) to[c * channel_step] = row[channels > 1 ? c : 0];
  }
}

static void resize(const view *v, const picture_format *format, float *to) {
  filter across = make_filter(&v->across, format->width),
         down = make_filter(&v->down, format->height);
  size_t top = down.firsts[0], row_size = format->width * v->channels;
  size_t rows = down.firsts[format->height - 1] + down.counts[format->height - 1] - top;
  float *narrowed = allocate((rows + 1) * row_size, sizeof(float));
  float *result = narrowed + rows * row_size;
  for (size_t y = 0; y < rows; y++) {
    const uint16_t *row = v->corner + (ptrdiff_t)(top + y) * v->down.step;
    resize_row(v, row, &across, format->width, narrowed + y * row_size);
  }
  for (size_t y = 0; y < format->height; y++) {
    for (size_t i = 0; i < row_size; i++) result[i] = 0;
    for (size_t t = 0; t < down.counts[y]; t++) {
      const float *row = narrowed + (down.firsts[y] + t - top) * row_size;
      float weight = down.weights[y * down.most_taps + t];
      for (size_t i = 0; i < row_size; i++) result[i] += weight * row[i];
    }
    store_row(result, v->channels, format, y, to);
  }
  free(narrowed);
  filter_release(&across);
  filter_release(&down);
}

char *picture_load(const char *path, const picture_format *format, variation v, float *to) {
  /* With twice the pixels that are needed, the filter hides how the decoder shrinks. */
  double zoom = v.least_area > 0 ? sqrt(MOST_DISTORTION / v.least_area) : 1;
  size_t enough = (size_t)fmin(2 * zoom * (double)MAX(format->height, format->width), 1e9);
  picture p;
  char *problem = picture_decode(path, enough, &p);
  if (!problem) {
    view part = upright(&p);
    choose_part(&part, format, v);
    resize(&part, format, to);
  }
  free(p.samples);
  return problem;
}
