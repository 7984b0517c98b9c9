/* Convolution in float64, by plain loops over the window's spans. It has no epilogue, and no
 * gradient of the weights, which are trained only in float32. */
#include <string.h>

#include "ops/conv/conv.h"

typedef struct {
  ol_conv_shape shape;
  size_t walk_scratch;
  ol_span_fn *visit;
  size_t task_lines;
  size_t output_size; /* in bytes */
} float64_args;

/* y[filter] = the sum over taps and the group's channels of x * weights */
static void convolve_span(const void *context, const ol_span *span) {
  const ol_run *r = context;
  const ol_conv_shape *shape = &((const float64_args *)r->args)->shape;
  size_t channels = span->channels / shape->groups;
  size_t group_filters = shape->filters / shape->groups;
  size_t all_taps = ol_window_taps(&shape->window);
  double *y = (double *)r->out[0] + span->output / span->channels * shape->filters;
  for (size_t pixel = 0; pixel < span->pixels; pixel++) {
    for (size_t filter = 0; filter < shape->filters; filter++) {
      size_t start = pixel * span->input_step + filter / group_filters * channels;
      double sum = 0;
      for (const ol_tap *tap = span->taps; tap < span->taps + span->tap_count; tap++) {
        const double *x = (const double *)r->in[0] + (tap->input + start);
        const double *w = (const double *)r->in[1] + (filter * all_taps + tap->index) * channels;
        for (size_t i = 0; i < channels; i++) sum += x[i] * w[i];
      }
      *y++ = sum;
    }
  }
}

/* The same terms, sent the other way. */
static void spread_span(const void *context, const ol_span *span) {
  const ol_run *r = context;
  const ol_conv_shape *shape = &((const float64_args *)r->args)->shape;
  size_t channels = span->channels / shape->groups;
  size_t group_filters = shape->filters / shape->groups;
  size_t all_taps = ol_window_taps(&shape->window);
  const double *dy = (const double *)r->in[0] + span->output / span->channels * shape->filters;
  for (size_t pixel = 0; pixel < span->pixels; pixel++) {
    for (size_t filter = 0; filter < shape->filters; filter++) {
      size_t start = pixel * span->input_step + filter / group_filters * channels;
      double factor = *dy++;
      for (const ol_tap *tap = span->taps; tap < span->taps + span->tap_count; tap++) {
        double *dx = (double *)r->out[0] + (tap->input + start);
        const double *w = (const double *)r->in[1] + (filter * all_taps + tap->index) * channels;
        for (size_t i = 0; i < channels; i++) dx[i] += factor * w[i];
      }
    }
  }
}

static void walk_lines(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const float64_args *a = r->args;
  void *taps = (char *)r->scratch + thread * a->walk_scratch;
  ol_window_walk(&a->shape.window, begin, end, taps, a->visit, r);
}

static ol_status float64_run(const ol_run *r) {
  const float64_args *a = r->args;
  const ol_window *window = &a->shape.window;
  memset(r->out[0], 0, a->output_size);
  if (window->channels && ol_window_pixels(window)) {
    ol_parallel_ranges(r->pool, ol_window_lines(window), a->task_lines, walk_lines, r);
  }
  return NULL;
}

static ol_status bind_walk(ol_bind *c, const ol_conv_shape *shape, ol_span_fn *visit,
                           size_t task_lines) {
  float64_args *a = c->args = OL_NEW(c->arena, float64_args, 1);
  if (!a) return ol_out_of_memory();
  *a = (float64_args){*shape, ol_window_walk_scratch(&shape->window), visit, task_lines,
                      ol_type_size(&c->out[0])};
  c->scratch_size = c->threads * a->walk_scratch;
  c->run = float64_run;
  return NULL;
}

static ol_status forward_bind(ol_bind *c, const ol_conv_shape *shape) {
  return bind_walk(c, shape, convolve_span, ol_grain(ol_type_count(c->in[1])));
}

/* Windows overlap, so an image is the smallest task. */
static ol_status input_grad_bind(ol_bind *c, const ol_conv_shape *shape) {
  return bind_walk(c, shape, spread_span, ol_window_lines(&shape->window) / shape->window.images);
}

const ol_conv_method ol_conv_float64 = {forward_bind, input_grad_bind};
