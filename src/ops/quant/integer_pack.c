/* PackIntegers lays out 8-bit weights as the integer product reads them. The input is a batch of
 * matrices [k, n], or with "groups", that many matrices [n, k] whose k spans all axes but the
 * first. */
#include "kernels/integer_gemm.h"
#include "ops/common.h"
#include "ops/quant/integer.h"

typedef struct {
  size_t groups, panel_width, depth_step;
} pack_params;

static void pack_parse(ol_attr_reader *reader, void *params) {
  pack_params *p = params;
  p->groups = (size_t)ol_attr_int(reader, "groups", 0);
  p->panel_width = (size_t)ol_attr_int(reader, "panel_width", 1);
  p->depth_step = (size_t)ol_attr_int(reader, "depth_step", 1);
}

typedef struct {
  size_t matrices, k, n, row_stride, column_stride;
  size_t width, step, panels, panel_size;
  uint8_t flip;
} pack_args;

static pack_args measure(const pack_params *p, const ol_type *w) {
  pack_args a = {.width = p->panel_width,
                 .step = p->depth_step,
                 .flip = w->dtype == ORLOP_INT8 ? OL_SIGN_FLIP : 0};
  if (p->groups) {
    a.matrices = p->groups;
    a.n = (size_t)w->dims[0] / p->groups;
    a.k = a.column_stride = ol_type_span(w, 1, w->rank);
    a.row_stride = 1;
  } else {
    a.matrices = ol_type_span(w, 0, w->rank - 2);
    a.k = (size_t)w->dims[w->rank - 2];
    a.n = a.row_stride = (size_t)w->dims[w->rank - 1];
    a.column_stride = 1;
  }
  a.panels = ol_ceil_div(a.n, a.width);
  a.panel_size = ol_round_up(a.k, a.step) * a.width;
  return a;
}

static ol_status pack_infer(ol_infer *c) {
  const ol_type *w = c->in[0];
  if (w->rank < 2) return OL_BAD_INPUT("%s is not a matrix", ol_describe(w).text);
  c->out[0] = (ol_type){ORLOP_INT8, 2, {OL_UNKNOWN, OL_UNKNOWN}};
  if (!ol_type_concrete(w)) return NULL;
  pack_args a = measure(c->params, w);
  c->out[0].dims[0] = (int64_t)(a.matrices * a.panels);
  c->out[0].dims[1] = (int64_t)a.panel_size;
  return NULL;
}

static ol_status pack_bind(ol_bind *c) {
  *(pack_args *)c->args = measure(c->params, c->in[0]);
  return NULL;
}

static void pack_panels(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const pack_args *a = r->args;
  for (size_t panel = begin; panel < end; panel++) {
    size_t column = panel % a->panels * a->width;
    const uint8_t *matrix = (const uint8_t *)r->in[0] + panel / a->panels * a->k * a->n;
    ol_integer_pack_panel(a->k, OL_MIN(a->width, a->n - column), a->width, a->step,
                          matrix + column * a->column_stride, a->row_stride, a->column_stride,
                          a->flip, (int8_t *)r->out[0] + panel * a->panel_size);
  }
}

static ol_status pack_run(const ol_run *r) {
  const pack_args *a = r->args;
  ol_parallel_ranges(r->pool, a->matrices * a->panels, ol_grain(a->panel_size), pack_panels, r);
  return NULL;
}

const ol_op ol_op_pack_integers = {
    .name = "PackIntegers",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"weights", OL_BYTE_TYPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(pack_params),
    .parse = pack_parse,
    .infer = pack_infer,
    .args_size = sizeof(pack_args),
    .bind = pack_bind,
    .run = pack_run,
};
