#include "kernels/integer.h"

#include "kernels/simd/integers.h"

#if defined(HAS_QUADS)
/* A byte cannot hold x - zero, so rows are centred on 128, and the sums corrected afterwards. */
typedef int8_t element;
#define SHIFTS_ROWS true
#define load_weights vload_quads
#define accumulate vaccumulate_quads
#define PANEL_VECTORS ((size_t)4) /* the sums take 24 of 32 registers */
#else
typedef int16_t element;
#define SHIFTS_ROWS false
#define load_weights vload_pairs
#define accumulate vaccumulate_pairs
#define PANEL_VECTORS ((size_t)2) /* of 16 registers, b, a and their product need four */
#endif

#define DEPTH_STEP (sizeof(uint32_t) / sizeof(element))
#define PANEL (PANEL_VECTORS * LANES)
#define TILE_ROWS OL_INTEGER_TILE_ROWS

#define DEPTHWISE_PIXELS ((size_t)8)

/* This many vectors share the branches that decide how they are finished. */
#define FINISH_VECTORS ((size_t)4)

/* Adding this rounds a small float to a whole number, which lands in the low bits. */
#define ROUNDER 0x1.8p23f

static int32_t prepare(size_t count, const uint8_t *restrict from, uint8_t zero, uint8_t flip,
                       void *restrict row) {
  element *to = row;
  const int32_t shift = SHIFTS_ROWS ? OL_SIGN_FLIP - (zero ^ flip) : 0;
  const int32_t origin = (zero ^ flip) + shift;
  for (size_t i = 0; i < count; i++) to[i] = (element)((from[i] ^ flip) - origin);
  for (size_t i = count; i % DEPTH_STEP; i++) to[i] = (element)-shift;
  return shift;
}

static void sum_rows(const ol_integer_rows *a, int32_t *sums) {
  const element *elements = a->elements;
  for (size_t row = 0; row < a->rows; row++) {
    uint32_t sum = (uint32_t)a->shifts[row] * (uint32_t)a->depth;
    for (size_t k = 0; k < a->depth; k++) sum += (uint32_t)elements[row * a->depth + k];
    sums[row] = (int32_t)sum;
  }
}

#define ACROSS_PANEL(v) UNROLL for (size_t v = 0; (v) < PANEL_VECTORS; (v)++)

ALWAYS_INLINE void multiply_tile(size_t rows, size_t depth, const element *a, const int8_t *b,
                                 int32_t *c, size_t c_stride) {
  vuint sums[TILE_ROWS][PANEL_VECTORS];
  UNROLL for (size_t r = 0; r < rows; r++) ACROSS_PANEL(v) sums[r][v] = (vuint){0};
  _Pragma("GCC unroll 2") for (size_t k = 0; k < depth; k += DEPTH_STEP) {
    vuint weights[PANEL_VECTORS];
    ACROSS_PANEL(v) weights[v] = load_weights(b + k * PANEL + v * LANES * DEPTH_STEP);
    UNROLL for (size_t r = 0; r < rows; r++) {
      vuint inputs = vsplat_word(a + r * depth + k);
      ACROSS_PANEL(v) accumulate(&sums[r][v], inputs, weights[v]);
    }
  }
  UNROLL for (size_t r = 0; r < rows; r++) {
    ACROSS_PANEL(v) vstore_words(c + r * c_stride + v * LANES, sums[r][v], LANES);
  }
}

typedef void tile_fn(size_t depth, const element *a, const int8_t *b, int32_t *c, size_t c_stride);

#define DEFINE_TILE(rows)                                                              \
  static void tile_##rows(size_t depth, const element *a, const int8_t *b, int32_t *c, \
                          size_t c_stride) {                                           \
    multiply_tile(rows, depth, a, b, c, c_stride);                                     \
  }

DEFINE_TILE(1)
DEFINE_TILE(2)
DEFINE_TILE(3)
DEFINE_TILE(4)
DEFINE_TILE(5)
DEFINE_TILE(6)

/* Adds each row's shift times the sums of the panel's columns. */
static void add_shifts(const ol_integer_rows *a, const int8_t *b, int32_t *c, size_t c_stride) {
  static const element ones[4] = {1, 1, 1, 1};
  vuint totals[PANEL_VECTORS] = {0};
  for (size_t k = 0; k < a->depth; k += DEPTH_STEP) {
    ACROSS_PANEL(v) {
      vuint weights = load_weights(b + k * PANEL + v * LANES * DEPTH_STEP);
      accumulate(&totals[v], vsplat_word(ones), weights);
    }
  }
  for (size_t row = 0; row < a->rows; row++) {
    ACROSS_PANEL(v) {
      int32_t *sums = c + row * c_stride + v * LANES;
      vstore_words(sums, vload_words(sums, LANES) + totals[v] * (uint32_t)a->shifts[row], LANES);
    }
  }
}

static void multiply(const ol_integer_rows *a, size_t panels, const int8_t *b, int32_t *sums) {
  static tile_fn *const tiles[] = {NULL, tile_1, tile_2, tile_3, tile_4, tile_5, tile_6};
  const size_t rows = a->rows, depth = a->depth, stride = panels * PANEL;
  const element *elements = a->elements;
  for (size_t column = 0; column < stride; column += PANEL) {
    for (size_t row = 0; row < rows; row += TILE_ROWS) {
      tiles[OL_MIN(TILE_ROWS, rows - row)](depth, elements + row * depth, b + column * depth,
                                           sums + row * stride + column, stride);
    }
    if (SHIFTS_ROWS) add_shifts(a, b + column * depth, sums + column, stride);
  }
}

ALWAYS_INLINE vuint load_zeros(const uint8_t *zeros, size_t step, uint8_t flip, size_t column,
                               size_t left) {
  return (step ? vload_bytes_upto(zeros + column, left) : (vuint){0} + *zeros) ^ flip;
}

/* The input's zero point is taken out once for all pixels, by the sum of the weights. */
ALWAYS_INLINE void depthwise_tile(const ol_integer_depthwise *d, const ol_span *span, size_t pixel,
                                  size_t pixels, size_t channel, size_t left, uint8_t x_flip) {
  const vuint x_zero = (vuint){0} + (d->x_zero ^ x_flip);
  const vuint w_zero = load_zeros(d->w_zeros, d->w_zero_step, d->w_flip, channel, left);
  const uint8_t *x = d->x + pixel * span->input_step + channel;
  vuint excess = {0};
  vuint sums[DEPTHWISE_PIXELS];
  UNROLL for (size_t p = 0; p < pixels; p++) sums[p] = (vuint){0};
  for (const ol_window_tap *tap = span->taps; tap < span->taps + span->tap_count; tap++) {
    vuint w = vload_bytes_upto(d->w + tap->index * span->channels + channel, left) ^ d->w_flip;
    w -= w_zero;
    vaccumulate_small(&excess, x_zero, w);
    const uint8_t *input = x + tap->input;
    UNROLL for (size_t p = 0; p < pixels; p++) {
      vaccumulate_small(&sums[p], vload_bytes_upto(input + p * span->input_step, left) ^ x_flip, w);
    }
  }
  int32_t *to = d->sums + (span->output - d->first_output) + pixel * span->channels + channel;
  UNROLL for (size_t p = 0; p < pixels; p++) {
    vstore_words(to + p * span->channels, sums[p] - excess, left);
  }
}

/* Does as many groups of `pixels` as fit from `pixel` on, and returns where they end. */
ALWAYS_INLINE size_t depthwise_pixels(const ol_integer_depthwise *d, const ol_span *span,
                                      size_t pixel, size_t pixels, uint8_t x_flip) {
  for (; pixel + pixels <= span->pixels; pixel += pixels) {
    for (size_t c = 0; c + LANES <= span->channels; c += LANES) {
      depthwise_tile(d, span, pixel, pixels, c, LANES, x_flip);
    }
  }
  return pixel;
}

static void depthwise(const void *context, const ol_span *shared) {
  const ol_integer_depthwise d = *(const ol_integer_depthwise *)context;
  const ol_span span = *shared;
  size_t done = d.x_flip ? depthwise_pixels(&d, &span, 0, DEPTHWISE_PIXELS, OL_SIGN_FLIP)
                         : depthwise_pixels(&d, &span, 0, DEPTHWISE_PIXELS, 0);
  done = depthwise_pixels(&d, &span, done, DEPTHWISE_PIXELS / 2, d.x_flip);
  depthwise_pixels(&d, &span, done, 1, d.x_flip);
  size_t left = span.channels % LANES;
  for (size_t pixel = 0; left && pixel < span.pixels; pixel++) {
    depthwise_tile(&d, &span, pixel, 1, span.channels - left, left, d.x_flip);
  }
}

/* Neighbouring vectors of one row of results, each with `lanes` in use. */
typedef struct {
  size_t row, column, offset, vectors, lanes;
} strip;

#define EACH_VECTOR(s, i) UNROLL for (size_t i = 0; (i) < (s).vectors; (i)++)

ALWAYS_INLINE vfloat load_vector(const void *from, size_t first, strip s, size_t index) {
  return vload_upto((const float *)from + first + index * LANES, s.lanes);
}

ALWAYS_INLINE void load_sums(const ol_integer_results *r, strip s, vuint *sums) {
  EACH_VECTOR(s, i) {
    sums[i] = (vuint)load_vector(r->sums, s.row * r->sums_stride + s.column, s, i);
  }
  if (r->row_sums) {
    EACH_VECTOR(s, i) {
      vuint zeros =
          load_zeros(r->w_zeros, r->w_zero_step, r->w_flip, s.column + i * LANES, s.lanes);
      sums[i] -= (zeros - OL_SIGN_FLIP) * (uint32_t)r->row_sums[s.row];
    }
  }
  if (r->offsets) {
    EACH_VECTOR(s, i) {
      sums[i] += (vuint)load_vector(r->offsets, s.column, s, i);
    }
  }
}

ALWAYS_INLINE void apply_epilogue(const ol_epilogue *e, strip s, vfloat *v) {
  if (e->bias) {
    EACH_VECTOR(s, i) {
      v[i] += load_vector(e->bias, s.column, s, i);
    }
  }
  if (e->addend) {
    EACH_VECTOR(s, i) {
      v[i] += load_vector(e->addend, s.offset, s, i);
    }
  }
  if (e->clamps) {
    EACH_VECTOR(s, i) {
      v[i] = vclamp(v[i], vsplat(e->bounds.min), vsplat(e->bounds.max));
    }
  }
  if (e->gate) {
    vfloat low = vsplat(e->gate_bounds.min), high = vsplat(e->gate_bounds.max);
    EACH_VECTOR(s, i) {
      v[i] = vgate(v[i], load_vector(e->gate, s.offset, s, i), low, high);
    }
  }
}

ALWAYS_INLINE void store_quantized(const ol_integer_results *r, strip s, vfloat *v) {
  const uint32_t zero = r->y_zero ^ r->y_flip;
  const vfloat low = vsplat(-(float)zero), high = low + UINT8_MAX;
  const vuint bias = (vuint)vsplat(ROUNDER) - zero;
  if (r->y_scale != 1) {
    EACH_VECTOR(s, i) {
      v[i] /= r->y_scale;
    }
  }
  EACH_VECTOR(s, i) {
    vuint codes = (vuint)(vmin(vmax(v[i], low), high) + ROUNDER) - bias;
    vstore_bytes_upto((uint8_t *)r->y + s.offset + i * LANES, codes ^ r->y_flip, s.lanes);
  }
}

ALWAYS_INLINE void finish_strip(const ol_integer_results *r, size_t row, size_t column,
                                size_t vectors, size_t lanes) {
  const strip s = {row, column, row * r->y_stride + column, vectors, lanes};
  vuint sums[FINISH_VECTORS];
  load_sums(r, s, sums);
  if (!r->scales) {
    EACH_VECTOR(s, i) {
      vstore_words((int32_t *)r->y + s.offset + i * LANES, sums[i], lanes);
    }
    return;
  }
  vfloat v[FINISH_VECTORS];
  const float *scales = r->scales + row * r->scale_stride;
  if (r->scale_step) {
    EACH_VECTOR(s, i) {
      v[i] = vto_float(sums[i]) * load_vector(scales, column, s, i);
    }
  } else {
    EACH_VECTOR(s, i) {
      v[i] = vto_float(sums[i]) * *scales;
    }
  }
  apply_epilogue(&r->epilogue, s, v);
  if (r->quantizes) {
    store_quantized(r, s, v);
  } else {
    EACH_VECTOR(s, i) {
      vstore_upto((float *)r->y + s.offset + i * LANES, v[i], lanes);
    }
  }
}

static void finish(const ol_integer_results *results) {
  const ol_integer_results r = *results; /* a copy, which the stores cannot alias */
  for (size_t row = 0; row < r.rows; row++) {
    size_t column = 0;
    for (; column + FINISH_VECTORS * LANES <= r.columns; column += FINISH_VECTORS * LANES) {
      finish_strip(&r, row, column, FINISH_VECTORS, LANES);
    }
    for (; column < r.columns; column += LANES)
      finish_strip(&r, row, column, 1, r.columns - column);
  }
  for (size_t row = 0; r.epilogue.activation && row < r.rows; row++) {
    float *y = (float *)r.y + row * r.y_stride;
    r.epilogue.activation(r.columns, y, y);
  }
}

const ol_integer_kernels ISA_NAME(ol_integer) = {PANEL,    DEPTH_STEP, prepare, sum_rows,
                                                 multiply, depthwise,  finish};
