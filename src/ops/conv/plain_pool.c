/* PlainPool is channels-last pooling in float64. Its second output has the places of the maxima,
 * counted in ONNX's layout. */
#include <math.h>
#include <string.h>

#include "ops/common.h"
#include "ops/conv/pool.h"

typedef struct {
  ol_pooling_params params;
  ol_window window;
  size_t walk_scratch;
  size_t image_size; /* of the input, in elements */
} plain_args;

static ol_status plain_types(ol_infer *c) {
  c->out[1].dtype = ORLOP_INT64;
  return NULL;
}

static ol_status plain_infer(ol_infer *c) {
  const ol_pooling_params *p = c->params;
  ol_window window;
  OL_TRY(ol_resolve_window(&p->window, c->in[0], p->window.kernel_shape.items, &window, c->out));
  c->out[1] = c->out[0];
  return plain_types(c);
}

static ol_status plain_bind(ol_bind *c) {
  const ol_pooling_params *p = c->params;
  plain_args *a = c->args;
  ol_type output;
  OL_TRY(
      ol_resolve_window(&p->window, c->in[0], p->window.kernel_shape.items, &a->window, &output));
  if (c->input_count > 1) OL_TRY(ol_check_same_shape(c->in[1], &output)); /* a gradient's dy */
  a->params = *p;
  a->image_size = ol_type_span(c->in[0], 1, c->in[0]->rank);
  a->walk_scratch = ol_window_walk_scratch(&a->window);
  c->scratch_size = c->threads * a->walk_scratch;
  return NULL;
}

static int64_t index_in_model(const plain_args *a, size_t element) {
  const ol_window_axis *axes = a->window.axes;
  int64_t channels = (int64_t)a->window.channels;
  int64_t pixels = axes[0].input * axes[1].input * axes[2].input;
  int64_t plane = (int64_t)element / channels / pixels * channels + (int64_t)element % channels;
  int64_t pixel = (int64_t)element / channels % pixels;
  if (a->params.column_major) {
    int64_t line = pixel / axes[2].input;
    pixel = (pixel % axes[2].input * axes[1].input + line % axes[1].input) * axes[0].input +
            line / axes[1].input;
  }
  return plane * pixels + pixel;
}

/* The first of equal elements wins, and so does the first NaN. SIZE_MAX if there is none. */
static size_t place_of_maximum(const double *x, const ol_span *span, size_t from) {
  size_t best = SIZE_MAX;
  for (size_t i = 0; i < span->tap_count; i++) {
    size_t at = span->taps[i].input + from;
    if (best == SIZE_MAX || (!(x[at] <= x[best]) && !isnan(x[best]))) best = at;
  }
  return best;
}

static void find_maximum(const ol_run *r, const ol_span *span, size_t from, size_t to) {
  const double *x = r->in[0];
  size_t best = place_of_maximum(x, span, from);
  ((double *)r->out[0])[to] = best == SIZE_MAX ? -INFINITY : x[best];
  if (r->out[1]) ((int64_t *)r->out[1])[to] = best == SIZE_MAX ? -1 : index_in_model(r->args, best);
}

static void plain_span(const void *context, const ol_span *span) {
  const ol_run *r = context;
  ol_pool_kind kind = ((const plain_args *)r->args)->params.kind;
  double divisor = (double)OL_MAX(ol_pool_divisor(kind, span), 1);
  for (size_t pixel = 0; pixel < span->pixels; pixel++) {
    for (size_t channel = 0; channel < span->channels; channel++) {
      size_t from = pixel * span->input_step + channel;
      size_t to = span->output + pixel * span->output_step + channel;
      if (kind == OL_POOL_MAX) {
        find_maximum(r, span, from, to);
        continue;
      }
      double sum = 0;
      for (size_t i = 0; i < span->tap_count; i++) {
        sum += ((const double *)r->in[0])[span->taps[i].input + from];
      }
      ((double *)r->out[0])[to] = sum / divisor;
    }
  }
}

static void plain_lines(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const plain_args *a = r->args;
  void *taps = (char *)r->scratch + thread * a->walk_scratch;
  ol_window_walk(&a->window, begin, end, taps, plain_span, r);
}

static ol_status plain_run(const ol_run *r) {
  const plain_args *a = r->args;
  size_t line_elements = (size_t)a->window.axes[OL_WINDOW_AXES - 1].output * a->window.channels;
  ol_parallel_ranges(r->pool, ol_window_lines(&a->window), ol_grain(line_elements * 8), plain_lines,
                     r);
  return NULL;
}

static void plain_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_emit(b, &ol_op_plain_pool_grad, OL_IN(g->in[0], g->d_out[0]), g->node->attrs);
}

const ol_op ol_op_plain_pool = {
    .name = "PlainPool",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_BIT(ORLOP_FLOAT64)}),
    .extra_outputs = 1,
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_pooling_params),
    .parse = ol_pool_parse,
    .types = plain_types,
    .infer = plain_infer,
    .args_size = sizeof(plain_args),
    .bind = plain_bind,
    .run = plain_run,
    .grad = plain_grad,
};

static void plain_grad_span(const void *context, const ol_span *span) {
  const ol_run *r = context;
  ol_pool_kind kind = ((const plain_args *)r->args)->params.kind;
  double divisor = (double)OL_MAX(ol_pool_divisor(kind, span), 1);
  double *dx = r->out[0];
  for (size_t pixel = 0; span->tap_count && pixel < span->pixels; pixel++) {
    const double *dy = (const double *)r->in[1] + span->output + pixel * span->output_step;
    for (size_t channel = 0; channel < span->channels; channel++) {
      size_t from = pixel * span->input_step + channel;
      if (kind == OL_POOL_MAX) {
        dx[place_of_maximum(r->in[0], span, from)] += dy[channel];
        continue;
      }
      for (size_t i = 0; i < span->tap_count; i++)
        dx[span->taps[i].input + from] += dy[channel] / divisor;
    }
  }
}

/* Windows may overlap, so an image is the smallest task. */
static void plain_grad_image(const void *context, size_t image, size_t thread) {
  const ol_run *r = context;
  const plain_args *a = r->args;
  size_t lines = ol_window_lines(&a->window) / a->window.images;
  void *taps = (char *)r->scratch + thread * a->walk_scratch;
  memset((double *)r->out[0] + image * a->image_size, 0, a->image_size * sizeof(double));
  ol_window_walk(&a->window, image * lines, (image + 1) * lines, taps, plain_grad_span, r);
}

static ol_status plain_grad_run(const ol_run *r) {
  const plain_args *a = r->args;
  ol_parallel_tasks(r->pool, a->window.images, plain_grad_image, r);
  return NULL;
}

const ol_op ol_op_plain_pool_grad = {
    .name = "PlainPoolGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_BIT(ORLOP_FLOAT64)}, {"dy", OL_LIKE(0)}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_pooling_params),
    .parse = ol_pool_parse,
    .infer = ol_infer_same_shape,
    .args_size = sizeof(plain_args),
    .bind = plain_bind,
    .run = plain_grad_run,
};
