/* Depthwise convolution: one filter for each channel. */
#include "kernels/depthwise.h"

#include <string.h>

#include "kernels/matrix.h"
#include "ops/conv/conv.h"

/* The forward pass has one window, and the input gradient one for each phase. */
typedef struct {
  ol_window *windows;
  size_t window_count;
  size_t tasks, walk_scratch;
  const ol_depthwise_kernels *kernels;
  ol_bound_epilogue epilogue;
} convolve_args;

typedef struct {
  const ol_run *r;
  ol_epilogue epilogue;
} convolve_job;

static void convolve_stretch(const void *context, const ol_stretch *stretch) {
  const convolve_job *job = context;
  const convolve_args *a = job->r->args;
  a->kernels->convolve(stretch, job->r->in[1], &job->epilogue, job->r->out[0]);
}

/* Where part `index` of `parts` nearly equal ones begins. */
static size_t part_start(size_t total, size_t parts, size_t index) {
  return total / parts * index + OL_MIN(total % parts, index);
}

/* A task takes the same share of every phase, which reads the same part of dy. */
static void convolve_task(const void *context, size_t task, size_t thread) {
  const convolve_job *job = context;
  const convolve_args *a = job->r->args;
  void *lists = (char *)job->r->scratch + thread * a->walk_scratch;
  for (size_t i = 0; i < a->window_count; i++) {
    size_t lines = ol_window_lines(&a->windows[i]);
    ol_walk_stretches(&a->windows[i], job->r->in[0], part_start(lines, a->tasks, task),
                      part_start(lines, a->tasks, task + 1), lists, convolve_stretch, job);
  }
}

static ol_status convolve_run(const ol_run *r) {
  const convolve_args *a = r->args;
  convolve_job job = {r, ol_run_epilogue(&a->epilogue, r)};
  ol_parallel_tasks(r->pool, a->tasks, convolve_task, &job);
  return NULL;
}

static size_t count_tasks(const ol_window *window) {
  const size_t task_outputs = OL_TASK_ELEMENTS / 2;
  size_t tasks = ol_ceil_div(ol_window_pixels(window) * window->channels, task_outputs);
  return OL_MAX(OL_MIN(tasks, ol_window_lines(window)), 1);
}

static ol_status bind_windows(ol_bind *c, const ol_window *window, bool as_phases) {
  convolve_args *a = c->args = OL_NEW(c->arena, convolve_args, 1);
  if (!a) return ol_out_of_memory();
  a->window_count = as_phases ? ol_window_phase_count(window) : 1;
  a->windows = OL_NEW(c->arena, ol_window, a->window_count);
  if (!a->windows) return ol_out_of_memory();
  for (size_t i = 0; i < a->window_count; i++) {
    a->windows[i] = as_phases ? ol_window_phase(window, i, window->channels) : *window;
    size_t walk_scratch = ol_stretch_scratch(&a->windows[i]);
    a->walk_scratch = OL_MAX(a->walk_scratch, walk_scratch);
  }
  a->tasks = count_tasks(&a->windows[0]);
  a->kernels = c->kernels->depthwise;
  a->epilogue = ol_bind_epilogue(c);
  c->scratch_size = c->threads * a->walk_scratch;
  c->run = convolve_run;
  return NULL;
}

static ol_status forward_bind(ol_bind *c, const ol_conv_shape *shape) {
  return bind_windows(c, &shape->window, false);
}

static ol_status input_grad_bind(ol_bind *c, const ol_conv_shape *shape) {
  return bind_windows(c, &shape->window, true);
}

#define MOST_PARTIAL_SUMS ((size_t)16)

/* The scratch holds a partial sum for each task, and then each thread's lists of inputs. */
typedef struct {
  ol_window window;
  size_t tasks, weight_count, partial_stride, walk_scratch;
  const ol_kernels *kernels;
} weight_grad_args;

typedef struct {
  const ol_run *r;
  float *partial;
} weight_grad_job;

static void weight_grad_stretch(const void *context, const ol_stretch *stretch) {
  const weight_grad_job *job = context;
  const weight_grad_args *a = job->r->args;
  a->kernels->depthwise->add_weight_grad(stretch, job->r->in[0], job->partial);
}

static void weight_grad_task(const void *context, size_t task, size_t thread) {
  const ol_run *r = context;
  const weight_grad_args *a = r->args;
  float *partials = r->scratch;
  void *lists = (char *)(partials + a->tasks * a->partial_stride) + thread * a->walk_scratch;
  weight_grad_job job = {r, partials + task * a->partial_stride};
  memset(job.partial, 0, a->weight_count * sizeof(float));
  size_t lines = ol_window_lines(&a->window);
  ol_walk_stretches(&a->window, r->in[1], part_start(lines, a->tasks, task),
                    part_start(lines, a->tasks, task + 1), lists, weight_grad_stretch, &job);
}

static ol_status weight_grad_run(const ol_run *r) {
  const weight_grad_args *a = r->args;
  ol_parallel_tasks(r->pool, a->tasks, weight_grad_task, r);
  a->kernels->matrix->sum_rows(a->weight_count, a->tasks, r->scratch, a->partial_stride,
                               &(ol_epilogue){0}, r->out[0]);
  return NULL;
}

static ol_status weight_grad_bind(ol_bind *c, const ol_conv_shape *shape) {
  weight_grad_args *a = c->args = OL_NEW(c->arena, weight_grad_args, 1);
  if (!a) return ol_out_of_memory();
  size_t tasks = ol_ceil_div(count_tasks(&shape->window), 4);
  a->window = shape->window;
  a->tasks = OL_MIN(tasks, MOST_PARTIAL_SUMS);
  a->weight_count = ol_type_count(&c->out[0]);
  a->partial_stride = ol_round_up(a->weight_count, OL_LINE_FLOATS);
  a->walk_scratch = ol_stretch_scratch(&a->window);
  a->kernels = c->kernels;
  c->scratch_size = a->tasks * a->partial_stride * sizeof(float) + c->threads * a->walk_scratch;
  c->run = weight_grad_run;
  return NULL;
}

const ol_conv_method ol_conv_depthwise = {forward_bind, input_grad_bind, weight_grad_bind};
