/* Convolution as matrix products, one for each group, over patches that are gathered as needed:
 *   y  = patches(x) * weights'
 *   dw = dy' * patches(x)
 *   dx = patches(dy) * filters, for each phase
 * Where it is allowed and faster, Winograd's method takes a product's place. */
#include "kernels/patches.h"
#include "kernels/winograd/conv.h"
#include "ops/conv/conv.h"

typedef struct {
  ol_gemm gemm;
  ol_patches patches;
  bool by_winograd;
  ol_winograd winograd;
} patch_product;

static ol_gemm_operand patch_matrix(const ol_bind *c, const ol_patches *patches) {
  if (ol_window_is_pointwise(&patches->window))
    return (ol_gemm_operand){patches->window.channels, 1};
  return (ol_gemm_operand){.gather = c->kernels->patches->patches, .view = patches};
}

static void plan(ol_bind *c, ol_gemm *gemm, ol_gemm_axis groups) {
  gemm->scale = 1;
  gemm->batch_rank = 1;
  gemm->batch[0] = groups;
  ol_gemm_plan(gemm, c->kernels, c->threads);
  c->scratch_size = OL_MAX(c->scratch_size, gemm->scratch_size);
}

static bool allows_winograd(const ol_bind *c) {
  return ((const ol_conv_params *)c->params)->allows_winograd;
}

/* For patches times filters. */
static void plan_filtering(ol_bind *c, patch_product *p, ol_gemm_axis groups) {
  p->by_winograd = allows_winograd(c) && ol_winograd_plan(&p->winograd, &p->patches.window,
                                                          p->gemm.n, c->kernels, c->threads);
  if (p->by_winograd) {
    c->scratch_size = OL_MAX(c->scratch_size, p->winograd.scratch_size);
  } else {
    plan(c, &p->gemm, groups);
  }
}

static void filter(const patch_product *p, const ol_run *r, const ol_epilogue *epilogue, float *y) {
  if (p->by_winograd) {
    ol_winograd_run(&p->winograd, r->in[0], &p->gemm.b, r->in[1], epilogue, y, r->scratch, r->pool);
  } else {
    ol_gemm_run(&p->gemm, r->in[0], r->in[1], y, epilogue, r->scratch, r->pool);
  }
}

typedef struct {
  patch_product product;
  ol_bound_epilogue epilogue;
} forward_args;

static ol_status forward_run(const ol_run *r) {
  const forward_args *a = r->args;
  ol_epilogue epilogue = ol_run_epilogue(&a->epilogue, r);
  filter(&a->product, r, &epilogue, r->out[0]);
  return NULL;
}

static ol_status forward_bind(ol_bind *c, const ol_conv_shape *shape) {
  forward_args *a = c->args = OL_NEW(c->arena, forward_args, 1);
  if (!a) return ol_out_of_memory();
  size_t channels = shape->window.channels / shape->groups;
  size_t n = shape->filters / shape->groups;
  size_t k = ol_window_taps(&shape->window) * channels;
  bool packed = c->in[OL_UNPACKED] != NULL;
  a->product.patches = (ol_patches){shape->window, channels};
  a->product.gemm = (ol_gemm){.m = ol_window_pixels(&shape->window),
                              .n = n,
                              .k = k,
                              .a = patch_matrix(c, &a->product.patches),
                              .b = {1, k, .packed = packed},
                              .c_stride = shape->filters};
  size_t group_weights = packed ? ol_gemm_packed_count(c->kernels, k, n) : k * n;
  plan_filtering(c, &a->product, (ol_gemm_axis){shape->groups, channels, group_weights, n, n});
  a->epilogue = ol_bind_epilogue(c);
  c->run = forward_run;
  return NULL;
}

static ol_status weight_grad_run(const ol_run *r) {
  const patch_product *a = r->args;
  if (a->by_winograd) {
    ol_winograd_run_gradient(&a->winograd, r->in[1], r->in[0], r->out[0], r->scratch, r->pool);
  } else {
    ol_gemm_run(&a->gemm, r->in[0], r->in[1], r->out[0], &(ol_epilogue){0}, r->scratch, r->pool);
  }
  return NULL;
}

static ol_status weight_grad_bind(ol_bind *c, const ol_conv_shape *shape) {
  patch_product *a = c->args = OL_NEW(c->arena, patch_product, 1);
  if (!a) return ol_out_of_memory();
  c->run = weight_grad_run;
  a->by_winograd =
      allows_winograd(c) && ol_winograd_plan_gradient(&a->winograd, &shape->window, shape->filters,
                                                      c->kernels, c->threads);
  if (a->by_winograd) {
    c->scratch_size = a->winograd.scratch_size;
    return NULL;
  }
  size_t channels = shape->window.channels / shape->groups;
  size_t m = shape->filters / shape->groups;
  size_t n = ol_window_taps(&shape->window) * channels;
  a->patches = (ol_patches){shape->window, channels};
  a->gemm = (ol_gemm){.m = m,
                      .n = n,
                      .k = ol_window_pixels(&shape->window),
                      .a = {1, shape->filters},
                      .b = patch_matrix(c, &a->patches),
                      .c_stride = n};
  plan(c, &a->gemm, (ol_gemm_axis){shape->groups, m, channels, m * n});
  return NULL;
}

/* With strides, each phase is computed into the scratch, and then spread over dx. */
typedef struct {
  const ol_kernels *kernels;
  patch_product *phases;
  size_t phase_count;
  bool strided;
  size_t channels, staging_offset;
  ol_bound_epilogue epilogue;
} input_grad_args;

typedef struct {
  const ol_kernels *kernels;
  const patch_product *phase;
  size_t channels;
  const float *staged;
  const ol_epilogue *epilogue;
  float *dx;
} spread_job;

static void spread_lines(const void *context, size_t begin, size_t end, size_t thread) {
  const spread_job *job = context;
  const ol_window *window = &job->phase->patches.window;
  const ol_window_axis *last = &window->axes[OL_WINDOW_AXES - 1];
  size_t terms = job->phase->gemm.k ? 1 : 0;
  for (size_t line = begin; line < end; line++) {
    size_t start = ol_window_line_start(window, line);
    for (size_t x = 0; x < (size_t)last->output; x++) {
      size_t offset = (start + x * (size_t)last->outputs.step) * job->channels;
      const float *pixel = job->staged + (line * (size_t)last->output + x) * job->channels;
      ol_epilogue epilogue = ol_epilogue_at(job->epilogue, offset, 0);
      job->kernels->matrix->sum_rows(job->channels, terms, pixel, 0, &epilogue, job->dx + offset);
    }
  }
}

static ol_status input_grad_run(const ol_run *r) {
  const input_grad_args *a = r->args;
  ol_epilogue epilogue = ol_run_epilogue(&a->epilogue, r);
  if (!a->strided) {
    filter(&a->phases[0], r, &epilogue, r->out[0]);
    return NULL;
  }
  float *staged = (float *)((char *)r->scratch + a->staging_offset);
  for (const patch_product *phase = a->phases; phase < a->phases + a->phase_count; phase++) {
    if (phase->gemm.k) filter(phase, r, &(ol_epilogue){0}, staged);
    const ol_window *window = &phase->patches.window;
    size_t line_elements = (size_t)window->axes[OL_WINDOW_AXES - 1].output * a->channels;
    spread_job job = {a->kernels, phase, a->channels, staged, &epilogue, r->out[0]};
    ol_parallel_ranges(r->pool, ol_window_lines(window), ol_grain(line_elements), spread_lines,
                       &job);
  }
  return NULL;
}

static void bind_phase(ol_bind *c, const ol_conv_shape *shape, size_t index, patch_product *phase) {
  size_t channels = shape->window.channels / shape->groups;
  size_t filters = shape->filters / shape->groups;
  size_t all_taps = ol_window_taps(&shape->window);
  phase->patches =
      (ol_patches){ol_window_phase(&shape->window, index, shape->filters), filters, channels};
  ol_gemm_operand weights = {.gather = c->kernels->patches->phase_filters, .view = &phase->patches};
  phase->gemm = (ol_gemm){.m = ol_window_pixels(&phase->patches.window),
                          .n = channels,
                          .k = ol_window_taps(&phase->patches.window) * filters,
                          .a = patch_matrix(c, &phase->patches),
                          .b = all_taps == 1 ? (ol_gemm_operand){channels, 1} : weights,
                          .c_stride = shape->window.channels};
  plan_filtering(
      c, phase,
      (ol_gemm_axis){shape->groups, filters, filters * all_taps * channels, channels, channels});
}

static ol_status input_grad_bind(ol_bind *c, const ol_conv_shape *shape) {
  input_grad_args *a = c->args = OL_NEW(c->arena, input_grad_args, 1);
  if (!a) return ol_out_of_memory();
  a->phase_count = ol_window_phase_count(&shape->window);
  a->phases = OL_NEW(c->arena, patch_product, a->phase_count);
  if (!a->phases) return ol_out_of_memory();
  for (size_t i = 0; i < a->phase_count; i++) bind_phase(c, shape, i, &a->phases[i]);

  a->kernels = c->kernels;
  a->strided = a->phase_count > 1;
  a->channels = shape->window.channels;
  a->staging_offset = ol_round_up(c->scratch_size, OL_ALIGNMENT);
  if (a->strided) { /* the first phase is the largest */
    c->scratch_size = a->staging_offset + a->phases[0].gemm.m * a->channels * sizeof(float);
  }
  a->epilogue = ol_bind_epilogue(c);
  c->run = input_grad_run;
  return NULL;
}

const ol_conv_method ol_conv_by_gemm = {forward_bind, input_grad_bind, weight_grad_bind};
