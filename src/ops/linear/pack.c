/* PackMatrix lays out constant weights as the product's kernel reads them. The input is a matrix
 * [k, n], or with "transposed", `groups` matrices [n, k] whose k spans all axes but the first. */
#include "kernels/gemm.h"
#include "ops/common.h"

typedef struct {
  bool transposed;
  size_t groups, panel_width;
} pack_params;

static void pack_parse(ol_attr_reader *reader, void *params) {
  pack_params *p = params;
  p->transposed = ol_attr_bool(reader, "transposed", false);
  p->groups = (size_t)ol_attr_int(reader, "groups", 1);
  p->panel_width = (size_t)ol_attr_int(reader, "panel_width", 1);
}

typedef struct {
  size_t k, n, groups, group_panels, panel_width;
  ol_gemm_operand source;
  const ol_kernels *kernels;
} pack_args;

static pack_args measure(const pack_params *p, const ol_type *weights) {
  size_t first = (size_t)weights->dims[0] / p->groups;
  size_t rest = ol_type_span(weights, 1, weights->rank);
  pack_args a = {first, rest, p->groups, .panel_width = p->panel_width, .source = {rest, 1}};
  if (p->transposed) {
    a.k = rest;
    a.n = first;
    a.source = (ol_gemm_operand){1, rest};
  }
  a.group_panels = ol_ceil_div(a.n, p->panel_width);
  return a;
}

static ol_status pack_infer(ol_infer *c) {
  pack_args a = measure(c->params, c->in[0]);
  c->out[0] =
      (ol_type){ORLOP_FLOAT32,
                3,
                {(int64_t)(a.groups * a.group_panels), (int64_t)a.k, (int64_t)a.panel_width}};
  return NULL;
}

static ol_status pack_bind(ol_bind *c) {
  pack_args *a = c->args;
  *a = measure(c->params, c->in[0]);
  a->kernels = c->kernels;
  return NULL;
}

static void pack_panels(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const pack_args *a = r->args;
  size_t panel_size = a->k * a->panel_width;
  while (begin < end) {
    size_t panels = OL_MIN(end - begin, a->group_panels - begin % a->group_panels);
    size_t column = begin % a->group_panels * a->panel_width;
    const float *matrix = (const float *)r->in[0] + begin / a->group_panels * a->k * a->n;
    ol_region region = {0, a->k, column, OL_MIN(panels * a->panel_width, a->n - column)};
    ol_gemm_pack(a->kernels, &a->source, matrix, region, (float *)r->out[0] + begin * panel_size,
                 panel_size);
    begin += panels;
  }
}

static ol_status pack_run(const ol_run *r) {
  const pack_args *a = r->args;
  size_t grain = OL_MAX(ol_grain(a->k * a->panel_width), 4);
  ol_parallel_ranges(r->pool, a->groups * a->group_panels, grain, pack_panels, r);
  return NULL;
}

const ol_op ol_op_pack_matrix = {
    .name = "PackMatrix",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"weights", OL_F32_TYPE}),
    .params_size = sizeof(pack_params),
    .parse = pack_parse,
    .infer = pack_infer,
    .args_size = sizeof(pack_args),
    .bind = pack_bind,
    .run = pack_run,
};
