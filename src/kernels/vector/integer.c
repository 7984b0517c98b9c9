#include "kernels/integer.h"

#include "kernels/simd/integers.h"

/* Six rows of two vectors leave two registers for b, one for a and one for their product. */
#define PANEL (2 * LANES)
#define TILE_ROWS ((size_t)6)

#define DEPTHWISE_PIXELS ((size_t)4)

/* Adding this rounds a small float to a whole number, which lands in the low bits. */
#define ROUNDER 0x1.8p23f

static int32_t widen(size_t count, const uint8_t *restrict from, uint8_t zero, uint8_t flip,
                     int16_t *restrict to) {
  uint32_t sum = 0;
  for (size_t i = 0; i < count; i++) {
    to[i] = (int16_t)((from[i] ^ flip) - (zero ^ flip));
    sum += (uint32_t)to[i];
  }
  return (int32_t)sum;
}

ALWAYS_INLINE void multiply_tile(size_t rows, size_t depth, const int16_t *a, const int8_t *b,
                                 int32_t *c, size_t c_stride) {
  vuint sums[TILE_ROWS][2];
  UNROLL for (size_t r = 0; r < rows; r++) sums[r][0] = sums[r][1] = (vuint){0};
  _Pragma("GCC unroll 2") for (size_t k = 0; k < depth; k += 2) {
    vuint left = vload_pairs(b + k * PANEL);
    vuint right = vload_pairs(b + k * PANEL + 2 * LANES);
    UNROLL for (size_t r = 0; r < rows; r++) {
      vuint pair = vsplat_word(a + r * depth + k);
      vaccumulate_pairs(&sums[r][0], pair, left);
      vaccumulate_pairs(&sums[r][1], pair, right);
    }
  }
  UNROLL for (size_t r = 0; r < rows; r++) {
    vstore_words(c + r * c_stride, sums[r][0], LANES);
    vstore_words(c + r * c_stride + LANES, sums[r][1], LANES);
  }
}

typedef void tile_fn(size_t depth, const int16_t *a, const int8_t *b, int32_t *c, size_t c_stride);

#define DEFINE_TILE(rows)                                                              \
  static void tile_##rows(size_t depth, const int16_t *a, const int8_t *b, int32_t *c, \
                          size_t c_stride) {                                           \
    multiply_tile(rows, depth, a, b, c, c_stride);                                     \
  }

DEFINE_TILE(1)
DEFINE_TILE(2)
DEFINE_TILE(3)
DEFINE_TILE(4)
DEFINE_TILE(5)
DEFINE_TILE(6)

static void multiply(size_t rows, size_t panels, size_t depth, const int16_t *a, const int8_t *b,
                     int32_t *sums) {
  static tile_fn *const tiles[] = {NULL, tile_1, tile_2, tile_3, tile_4, tile_5, tile_6};
  const size_t stride = panels * PANEL;
  for (size_t column = 0; column < stride; column += PANEL) {
    for (size_t row = 0; row < rows; row += TILE_ROWS) {
      tiles[OL_MIN(TILE_ROWS, rows - row)](depth, a + row * depth, b + column * depth,
                                           sums + row * stride + column, stride);
    }
  }
}

ALWAYS_INLINE vuint load_zeros(const uint8_t *zeros, size_t step, uint8_t flip, size_t column,
                               size_t left) {
  return (step ? vload_bytes_upto(zeros + column, left) : (vuint){0} + *zeros) ^ flip;
}

ALWAYS_INLINE void depthwise_tile(const ol_integer_depthwise *d, const ol_span *span, size_t pixel,
                                  size_t pixels, size_t channel, size_t left) {
  const vuint x_flip = (vuint){0} + d->x_flip;
  const vuint x_zero = x_flip ^ d->x_zero;
  const vuint w_zero = load_zeros(d->w_zeros, d->w_zero_step, d->w_flip, channel, left);
  const uint8_t *x = d->x + pixel * span->input_step + channel;
  vuint sums[DEPTHWISE_PIXELS];
  UNROLL for (size_t p = 0; p < pixels; p++) sums[p] = (vuint){0};
  for (const ol_tap *tap = span->taps; tap < span->taps + span->tap_count; tap++) {
    vuint w = vload_bytes_upto(d->w + tap->index * span->channels + channel, left) ^ d->w_flip;
    w = (w - w_zero) & UINT16_MAX; /* the pair's second half is 0 */
    UNROLL for (size_t p = 0; p < pixels; p++) {
      vuint input = vload_bytes_upto(x + tap->input + p * span->input_step, left);
      vaccumulate_pairs(&sums[p], (input ^ x_flip) - x_zero, w);
    }
  }
  int32_t *to = d->sums + (span->output - d->first_output) + pixel * span->channels + channel;
  UNROLL for (size_t p = 0; p < pixels; p++) vstore_words(to + p * span->channels, sums[p], left);
}

ALWAYS_INLINE void depthwise_pixels(const ol_integer_depthwise *d, const ol_span *span,
                                    size_t pixel, size_t pixels) {
  size_t c = 0;
  for (; c + LANES <= span->channels; c += LANES) depthwise_tile(d, span, pixel, pixels, c, LANES);
  for (size_t p = 0; c < span->channels && p < pixels; p++) {
    depthwise_tile(d, span, pixel + p, 1, c, span->channels - c);
  }
}

static void depthwise(const void *context, const ol_span *shared) {
  const ol_integer_depthwise d = *(const ol_integer_depthwise *)context;
  const ol_span span = *shared;
  size_t pixel = 0;
  for (; pixel + DEPTHWISE_PIXELS <= span.pixels; pixel += DEPTHWISE_PIXELS) {
    depthwise_pixels(&d, &span, pixel, DEPTHWISE_PIXELS);
  }
  for (; pixel < span.pixels; pixel++) depthwise_pixels(&d, &span, pixel, 1);
}

ALWAYS_INLINE vfloat apply_epilogue(const ol_epilogue *e, vfloat v, size_t offset, size_t column,
                                    size_t left) {
  if (e->bias) v += vload_upto(e->bias + column, left);
  if (e->addend) v += vload_upto(e->addend + offset, left);
  if (e->clamps) v = vclamp(v, vsplat(e->bounds.min), vsplat(e->bounds.max));
  if (!e->gate) return v;
  return vgate(v, vload_upto(e->gate + offset, left), vsplat(e->gate_bounds.min),
               vsplat(e->gate_bounds.max));
}

ALWAYS_INLINE vuint quantize(const ol_integer_results *r, vfloat v) {
  uint32_t zero = r->y_zero ^ r->y_flip;
  if (r->y_scale != 1) v /= r->y_scale;
  v = vmin(vmax(v, vsplat(-(float)zero)), vsplat(UINT8_MAX - (float)zero));
  return (((vuint)(v + ROUNDER) + zero) & UINT8_MAX) ^ r->y_flip;
}

ALWAYS_INLINE void finish_vector(const ol_integer_results *r, size_t row, size_t column,
                                 size_t left) {
  size_t offset = row * r->y_stride + column;
  vuint sum = vload_words(r->sums + row * r->sums_stride + column, left);
  if (r->row_sums) {
    vuint zeros = load_zeros(r->w_zeros, r->w_zero_step, r->w_flip, column, left) - OL_SIGN_FLIP;
    sum -= zeros * (uint32_t)r->row_sums[row];
  }
  if (r->offsets) sum += vload_words(r->offsets + column, left);
  if (!r->scales) {
    vstore_words((int32_t *)r->y + offset, sum, left);
    return;
  }
  const float *scales = r->scales + row * r->scale_stride;
  vfloat v = vto_float(sum) * (r->scale_step ? vload_upto(scales + column, left) : vsplat(*scales));
  v = apply_epilogue(&r->epilogue, v, offset, column, left);
  if (r->quantizes) {
    vstore_bytes_upto((uint8_t *)r->y + offset, quantize(r, v), left);
  } else {
    vstore_upto((float *)r->y + offset, v, left);
  }
}

static void finish(const ol_integer_results *results) {
  const ol_integer_results r = *results; /* a copy, which the stores cannot alias */
  for (size_t row = 0; row < r.rows; row++) {
    size_t column = 0;
    for (; column + LANES <= r.columns; column += LANES) finish_vector(&r, row, column, LANES);
    if (column < r.columns) finish_vector(&r, row, column, r.columns - column);
  }
  for (size_t row = 0; r.epilogue.activation && row < r.rows; row++) {
    float *y = (float *)r.y + row * r.y_stride;
    r.epilogue.activation(r.columns, y, y);
  }
}

const ol_integer_kernels ISA_NAME(ol_integer) = {PANEL, widen, multiply, depthwise, finish};
