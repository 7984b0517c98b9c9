/* DynamicQuantizeLinear, whose scale and zero point follow from the range of its input. */
#include <math.h>

#include "kernels/affine.h"
#include "kernels/reduce.h"
#include "ops/common.h"
#include "ops/quant/straight_through.h"

typedef struct {
  size_t count;
  const ol_kernels *kernels;
} dynamic_args;

typedef struct {
  const ol_kernels *kernels;
  const float *x;
  float *extremes; /* the least and the greatest of each range */
  ol_affine map;
  uint8_t *y;
} dynamic_job;

static ol_status dynamic_types(ol_infer *c) {
  c->out[0].dtype = ORLOP_UINT8;
  c->out[1] = (ol_type){.dtype = ORLOP_FLOAT32};
  c->out[2] = (ol_type){.dtype = ORLOP_UINT8};
  return NULL;
}

static ol_status dynamic_bind(ol_bind *c) {
  dynamic_args *a = c->args;
  *a = (dynamic_args){ol_type_count(c->in[0]), c->kernels};
  c->scratch_size = 2 * ol_ceil_div(a->count, OL_TASK_ELEMENTS) * sizeof(float);
  return NULL;
}

static void measure_range(const void *context, size_t begin, size_t end, size_t thread) {
  const dynamic_job *job = context;
  float *extremes = job->extremes + 2 * (begin / OL_TASK_ELEMENTS);
  job->kernels->reduce->min(end - begin, 1, 1, job->x + begin, &extremes[0]);
  job->kernels->reduce->max(end - begin, 1, 1, job->x + begin, &extremes[1]);
}

static void quantize_range(const void *context, size_t begin, size_t end, size_t thread) {
  const dynamic_job *job = context;
  job->kernels->affine->quantize_8(end - begin, job->x + begin, &job->map, job->y + begin);
}

static ol_status dynamic_run(const ol_run *r) {
  const dynamic_args *a = r->args;
  dynamic_job job = {.kernels = a->kernels, .x = r->in[0], .extremes = r->scratch, .y = r->out[0]};
  ol_parallel_ranges(r->pool, a->count, OL_TASK_ELEMENTS, measure_range, &job);
  float least = 0, greatest = 0;
  for (size_t i = 0; i < 2 * ol_ceil_div(a->count, OL_TASK_ELEMENTS); i++) {
    float extreme = job.extremes[i];
    if (extreme < least || isnan(extreme)) least = extreme;
    if (extreme > greatest) greatest = extreme;
  }
  float scale = greatest == least ? 1 : (greatest - least) / UINT8_MAX;
  float zero = rintf(fminf(fmaxf(-least / scale, 0), UINT8_MAX));
  job.map = (ol_affine){.scale = &scale, .zero = &zero, .high = UINT8_MAX};
  ol_parallel_ranges(r->pool, a->count, OL_TASK_ELEMENTS, quantize_range, &job);
  if (r->out[1]) *(float *)r->out[1] = scale;
  if (r->out[2]) *(uint8_t *)r->out[2] = (uint8_t)zero;
  return NULL;
}

const ol_op ol_op_dynamic_quantize_linear = {
    .name = "DynamicQuantizeLinear",
    .since = 11,
    .inputs = OL_INPUTS({"x", OL_F32_TYPE}),
    .extra_outputs = 2,
    .flags = OL_PARTIAL_SHAPES | OL_QUANTIZES,
    .float32_outputs = OL_BIT(1),
    .types = dynamic_types,
    .infer = ol_infer_same_shape,
    .args_size = sizeof(dynamic_args),
    .bind = dynamic_bind,
    .run = dynamic_run,
    .grad = ol_dynamic_quantize_grad,
};
