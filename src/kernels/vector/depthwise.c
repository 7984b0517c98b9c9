#include "kernels/depthwise.h"

#include "kernels/simd/finish.h"

#define PIXELS ((size_t)4) /* that share each load of a weight */
#define TAPS ((size_t)3)   /* that share each load of dy */

/* `x` is at the tile's first pixel and channel. */
ALWAYS_INLINE void convolve_tile(const ol_span *span, tile_place place, const float *x,
                                 const float *weights, const ol_epilogue *epilogue, float *y) {
  vtile sums;
  FOR_EACH_VECTOR(place, r, v) {
    sums[r][v] = vzero();
  }
  for (size_t t = 0; t < span->tap_count; t++) {
    const float *input = x + span->taps[t].input;
    const float *weight = weights + span->taps[t].index * span->channels + place.column;
    UNROLL for (size_t v = 0; v < place.vectors; v++) {
      vfloat factor = vload_upto(weight + v * LANES, lanes_of(place, v));
      UNROLL for (size_t r = 0; r < place.rows; r++) {
        vfloat pixel = vload_upto(input + r * span->input_step + v * LANES, lanes_of(place, v));
        sums[r][v] = vfma(pixel, factor, sums[r][v]);
      }
    }
  }
  finish_tile(sums, place, epilogue, y);
}

ALWAYS_INLINE void convolve_pixels(size_t pixels, size_t vectors, const ol_span *span, size_t first,
                                   const float *x, const float *weights,
                                   const ol_epilogue *epilogue, float *y) {
  const float *input = x + first * span->input_step;
  size_t output = span->output + first * span->output_step;
  size_t c = 0;
  for (; c + vectors * LANES <= span->channels; c += vectors * LANES) {
    tile_place place = {pixels, vectors, LANES, output + c, c, span->output_step};
    convolve_tile(span, place, input + c, weights, epilogue, y);
  }
  for (; c < span->channels; c += LANES) {
    tile_place place = {pixels, 1, span->channels - c, output + c, c, span->output_step};
    convolve_tile(span, place, input + c, weights, epilogue, y);
  }
}

static void convolve(const ol_span *whole, const float *x, const float *weights,
                     const ol_epilogue *given, float *y) {
  /* Copies that no store can alias stay in registers. */
  const ol_span span = *whole;
  const ol_epilogue epilogue = *given;
  size_t p = 0;
  for (; p + PIXELS <= span.pixels; p += PIXELS) {
    convolve_pixels(PIXELS, 2, &span, p, x, weights, &epilogue, y);
  }
  for (; p < span.pixels; p++) convolve_pixels(1, TILE_VECTORS, &span, p, x, weights, &epilogue, y);
  activate(&epilogue, y + span.output, span.pixels, span.channels, span.output_step);
}

/* The tile's rows are taps. */
ALWAYS_INLINE void weight_grad_tile(const ol_span *span, const ol_tap *taps, tile_place place,
                                    const float *x, const float *dy, float *d_weights) {
  vtile sums;
  FOR_EACH_VECTOR(place, r, v) {
    sums[r][v] = vzero();
  }
  for (size_t p = 0; p < span->pixels; p++) {
    const float *input = x + p * span->input_step + place.column;
    const float *output = dy + span->output + p * span->output_step + place.column;
    UNROLL for (size_t v = 0; v < place.vectors; v++) {
      vfloat factor = vload_upto(output + v * LANES, lanes_of(place, v));
      UNROLL for (size_t r = 0; r < place.rows; r++) {
        vfloat pixel = vload_upto(input + taps[r].input + v * LANES, lanes_of(place, v));
        sums[r][v] = vfma(pixel, factor, sums[r][v]);
      }
    }
  }
  FOR_EACH_VECTOR(place, r, v) {
    float *total = d_weights + taps[r].index * span->channels + place.column + v * LANES;
    vstore_upto(total, vload_upto(total, lanes_of(place, v)) + sums[r][v], lanes_of(place, v));
  }
}

ALWAYS_INLINE void weight_grad_channels(const ol_span *span, size_t vectors, size_t last_lanes,
                                        size_t channel, const float *x, const float *dy,
                                        float *d_weights) {
  size_t t = 0;
  for (; t + TAPS <= span->tap_count; t += TAPS) {
    tile_place place = {TAPS, vectors, last_lanes, .column = channel};
    weight_grad_tile(span, span->taps + t, place, x, dy, d_weights);
  }
  for (; t < span->tap_count; t++) {
    tile_place place = {1, vectors, last_lanes, .column = channel};
    weight_grad_tile(span, span->taps + t, place, x, dy, d_weights);
  }
}

static void add_weight_grad(const ol_span *whole, const float *x, const float *dy,
                            float *d_weights) {
  const ol_span span = *whole;
  size_t c = 0;
  for (; c + TILE_VECTORS * LANES <= span.channels; c += TILE_VECTORS * LANES) {
    weight_grad_channels(&span, TILE_VECTORS, LANES, c, x, dy, d_weights);
  }
  for (; c < span.channels; c += LANES) {
    weight_grad_channels(&span, 1, span.channels - c, c, x, dy, d_weights);
  }
}

const ol_depthwise_kernels ISA_NAME(ol_depthwise) = {convolve, add_weight_grad};
