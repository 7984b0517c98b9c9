#include "kernels/depthwise.h"

#include "kernels/lookahead.h"
#include "kernels/simd/finish.h"

#define WIDEST ((size_t)7)

/* A tile is one vector of channels for up to TILE_ROWS neighbouring pixels. More of them crowd
 * the L1 cache, since their channels lie a multiple of 16 apart. */
typedef struct {
  size_t width, stride, pixels;
} tile_form;

typedef struct {
  const ol_stretch *stretch;
  const float *from; /* the weights, or dy */
  const ol_epilogue *epilogue;
  float *to; /* y, or the weights' gradient */
} operands;

/* NOLINTBEGIN(bugprone-macro-parentheses): i and t are names being declared. */
#define FOR_EACH_INPUT(form, i) \
  UNROLL for (size_t i = 0; i < ((form).pixels - 1) * (form).stride + (form).width; i++)
#define FOR_EACH_TAP(form, t) UNROLL for (size_t t = 0; t < (form).width; t++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Whether some pixel reads input `i` with tap `t`. That pixel is (i - t) / stride. */
ALWAYS_INLINE bool is_read(tile_form form, size_t i, size_t t) {
  return i >= t && (i - t) % form.stride == 0 && (i - t) / form.stride < form.pixels;
}

ALWAYS_INLINE void convolve_tile(tile_form form, const ol_stretch *s, const float *const *inputs,
                                 tile_place place, const operands *o) {
  vtile sums;
  FOR_EACH_VECTOR(place, p, v) {
    sums[p][v] = vzero();
  }
  for (size_t group = 0; group < s->groups; group++, inputs += s->group_inputs) {
    const float *first = o->from + s->first_weights[group] + place.column;
    vfloat weights[WIDEST];
    FOR_EACH_TAP(form, t) {
      weights[t] = vload_upto(first + (ptrdiff_t)t * s->weight_step, place.last_lanes);
    }
    FOR_EACH_INPUT(form, i) {
      vfloat input = vload_upto(inputs[i] + place.column, place.last_lanes);
      FOR_EACH_TAP(form, t) {
        if (is_read(form, i, t)) vaccumulate(&sums[(i - t) / form.stride][0], input, weights[t]);
      }
    }
  }
  finish_tile(sums, place, o->epilogue, o->to);
}

ALWAYS_INLINE void weight_grad_tile(tile_form form, const ol_stretch *s, const float *const *inputs,
                                    tile_place place, const operands *o) {
  vfloat dy[TILE_ROWS];
  UNROLL for (size_t p = 0; p < form.pixels; p++) dy[p] = load_tile_vector(o->from, place, p, 0);
  for (size_t group = 0; group < s->groups; group++, inputs += s->group_inputs) {
    vfloat sums[WIDEST];
    FOR_EACH_TAP(form, t) sums[t] = vzero();
    FOR_EACH_INPUT(form, i) {
      vfloat input = vload_upto(inputs[i] + place.column, place.last_lanes);
      FOR_EACH_TAP(form, t) {
        if (is_read(form, i, t)) vaccumulate(&sums[t], input, dy[(i - t) / form.stride]);
      }
    }
    FOR_EACH_TAP(form, t) {
      float *total = o->to + s->first_weights[group] + (ptrdiff_t)t * s->weight_step + place.column;
      vstore_upto(total, vload_upto(total, place.last_lanes) + sums[t], place.last_lanes);
    }
  }
}

/* A sweep reads many short runs at once, which the hardware does not foresee. So each step fetches
 * its share of what the next sweep is the first to touch: the last rows' inputs, and the outputs.
 */
ALWAYS_INLINE void fetch_next_tile(tile_form form, const ol_stretch *s, const float *const *inputs,
                                   size_t channel, const float *outputs, size_t offset) {
  if (s->groups < form.stride) return;
  UNROLL for (size_t row = 1; row <= form.stride; row++) {
    const float *last = inputs[(s->groups - row) * s->group_inputs + form.width - 1];
    size_t pixels = form.pixels * form.stride;
    ol_fetch_run(last, pixels * (s->channels + channel), pixels * LANES);
  }
  if (s->output_step != s->channels) return;
  ol_fetch_run(outputs, offset + form.pixels * (s->channels + channel), form.pixels * LANES);
}

/* The channels from `first` to before `end`, with `lanes` of each vector in use. */
ALWAYS_INLINE void sweep_channels(tile_form form, bool is_gradient, size_t pixel, size_t first,
                                  size_t end, size_t lanes, const operands *given) {
  /* Copies that no store can alias stay in registers. */
  const ol_stretch s = *given->stretch;
  const ol_epilogue epilogue = is_gradient ? (ol_epilogue){0} : *given->epilogue;
  const operands o = {&s, given->from, &epilogue, given->to};
  const float *const *inputs = s.inputs + pixel * form.stride;
  for (size_t c = first; c < end; c += LANES) {
    tile_place place = {form.pixels,  1, lanes, s.output + pixel * s.output_step + c, c,
                        s.output_step};
    KEEP_IN_REGISTER(place.offset);
    fetch_next_tile(form, &s, inputs, c, is_gradient ? o.from : o.to, place.offset - c);
    if (is_gradient) {
      weight_grad_tile(form, &s, inputs, place, &o);
    } else {
      convolve_tile(form, &s, inputs, place, &o);
    }
  }
}

ALWAYS_INLINE void sweep_stretch(size_t width, size_t stride, bool is_gradient, const operands *o) {
  const size_t pixels = o->stretch->pixels, channels = o->stretch->channels;
  const size_t whole = channels - channels % LANES;
  static const size_t tile_pixels[] = {TILE_ROWS, 4, 3, 1};
  size_t done = 0;
  UNROLL for (size_t i = 0; i < OL_COUNT(tile_pixels); i++) {
    const tile_form form = {width, stride, tile_pixels[i]};

    /* Lone pixels are slow, so the widest tile leaves none. */
    const size_t fewest_left = form.pixels == TILE_ROWS ? 3 : 0;
    while (pixels - done == form.pixels || pixels - done >= form.pixels + fewest_left) {
      sweep_channels(form, is_gradient, done, 0, whole, LANES, o);
      done += form.pixels;
    }
  }
  for (size_t pixel = 0; whole < channels && pixel < pixels; pixel++) {
    sweep_channels((tile_form){width, stride, 1}, is_gradient, pixel, whole, channels,
                   channels % LANES, o);
  }
}

typedef void sweep_fn(const operands *o);

#define DEFINE_SWEEPS(width, stride)                           \
  static void forward_##width##_##stride(const operands *o) {  \
    sweep_stretch(width, stride, /*is_gradient=*/false, o);    \
  }                                                            \
  static void gradient_##width##_##stride(const operands *o) { \
    sweep_stretch(width, stride, /*is_gradient=*/true, o);     \
  }
OL_SLIDING_WINDOWS(DEFINE_SWEEPS)

#define LIST_SWEEPS(width, stride) {forward_##width##_##stride, gradient_##width##_##stride},
static const struct {
  sweep_fn *forward, *gradient;
} sweeps[] = {OL_SLIDING_WINDOWS(LIST_SWEEPS)};

static void convolve(const ol_stretch *s, const float *weights, const ol_epilogue *epilogue,
                     float *y) {
  sweeps[s->sliding].forward(&(operands){s, weights, epilogue, y});
  activate(epilogue, y + s->output, s->pixels, s->channels, s->output_step);
}

static void add_weight_grad(const ol_stretch *s, const float *dy, float *d_weights) {
  sweeps[s->sliding].gradient(&(operands){s, dy, NULL, d_weights});
}

const ol_depthwise_kernels ISA_NAME(ol_depthwise) = {convolve, add_weight_grad};
