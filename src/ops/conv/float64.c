/* Convolution in float64, by plain loops over the window's spans. It has no epilogue. */
#include <string.h>

#include "ops/conv/conv.h"

typedef struct {
  ol_conv_shape shape;
  size_t walk_scratch;
  ol_range_fn *task;
  size_t items, grain; /* that tasks divide: lines or filters */
  size_t output_size;  /* in bytes */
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
      for (const ol_window_tap *tap = span->taps; tap < span->taps + span->tap_count; tap++) {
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
      for (const ol_window_tap *tap = span->taps; tap < span->taps + span->tap_count; tap++) {
        double *dx = (double *)r->out[0] + (tap->input + start);
        const double *w = (const double *)r->in[1] + (filter * all_taps + tap->index) * channels;
        for (size_t i = 0; i < channels; i++) dx[i] += factor * w[i];
      }
    }
  }
}

typedef struct {
  const ol_run *r;
  size_t first_filter, end_filter;
} filter_job;

/* dw[filter, tap, channel] += dy[filter] * x[tap, channel] */
static void correlate_span(const void *context, const ol_span *span) {
  const filter_job *job = context;
  const ol_run *r = job->r;
  const ol_conv_shape *shape = &((const float64_args *)r->args)->shape;
  size_t channels = span->channels / shape->groups;
  size_t group_filters = shape->filters / shape->groups;
  size_t all_taps = ol_window_taps(&shape->window);
  const double *dy = (const double *)r->in[0] + span->output / span->channels * shape->filters;
  for (size_t pixel = 0; pixel < span->pixels; pixel++, dy += shape->filters) {
    for (size_t filter = job->first_filter; filter < job->end_filter; filter++) {
      size_t start = pixel * span->input_step + filter / group_filters * channels;
      for (const ol_window_tap *tap = span->taps; tap < span->taps + span->tap_count; tap++) {
        const double *x = (const double *)r->in[1] + (tap->input + start);
        double *dw = (double *)r->out[0] + (filter * all_taps + tap->index) * channels;
        for (size_t i = 0; i < channels; i++) dw[i] += dy[filter] * x[i];
      }
    }
  }
}

static void walk(const ol_run *r, size_t begin, size_t end, size_t thread, ol_span_fn *visit,
                 const void *context) {
  const float64_args *a = r->args;
  void *taps = (char *)r->scratch + thread * a->walk_scratch;
  ol_window_walk(&a->shape.window, begin, end, taps, visit, context);
}

static void convolve_lines(const void *context, size_t begin, size_t end, size_t thread) {
  walk(context, begin, end, thread, convolve_span, context);
}

static void spread_lines(const void *context, size_t begin, size_t end, size_t thread) {
  walk(context, begin, end, thread, spread_span, context);
}

static void correlate_filters(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const float64_args *a = r->args;
  walk(r, 0, ol_window_lines(&a->shape.window), thread, correlate_span,
       &(filter_job){r, begin, end});
}

static ol_status float64_run(const ol_run *r) {
  const float64_args *a = r->args;
  const ol_window *window = &a->shape.window;
  memset(r->out[0], 0, a->output_size);
  if (window->channels && ol_window_pixels(window)) {
    ol_parallel_ranges(r->pool, a->items, a->grain, a->task, r);
  }
  return NULL;
}

static ol_status bind_walk(ol_bind *c, const ol_conv_shape *shape, ol_range_fn *task, size_t items,
                           size_t grain) {
  float64_args *a = c->args = OL_NEW(c->arena, float64_args, 1);
  if (!a) return ol_out_of_memory();
  *a = (float64_args){
      *shape, ol_window_walk_scratch(&shape->window), task, items, grain, ol_type_size(&c->out[0])};
  c->scratch_size = c->threads * a->walk_scratch;
  c->run = float64_run;
  return NULL;
}

static ol_status forward_bind(ol_bind *c, const ol_conv_shape *shape) {
  return bind_walk(c, shape, convolve_lines, ol_window_lines(&shape->window),
                   ol_grain(ol_type_count(c->in[1])));
}

/* Windows overlap, so an image is the smallest task. */
static ol_status input_grad_bind(ol_bind *c, const ol_conv_shape *shape) {
  size_t lines = ol_window_lines(&shape->window);
  return bind_walk(c, shape, spread_lines, lines, lines / shape->window.images);
}

static ol_status weight_grad_bind(ol_bind *c, const ol_conv_shape *shape) {
  return bind_walk(c, shape, correlate_filters, shape->filters, ol_grain(ol_type_count(c->in[1])));
}

const ol_conv_method ol_conv_float64 = {forward_bind, input_grad_bind, weight_grad_bind};
