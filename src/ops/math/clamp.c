/* Relu and Clip. A bound that is left out is infinite. */
#include "ops/math/clamp.h"

#include "ops/math/elementwise.h"

static void bounds_parse(ol_attr_reader *reader, void *params) {
  *(ol_bounds *)params = ol_attr_bounds(reader);
}

static void offer_with_bounds(ol_bind *c) {
  const ol_bounds *bounds = c->params;
  ol_offer_function(c, c->node->op->name, (float[OL_STEP_CONSTANTS]){bounds->min, bounds->max});
}

static ol_status clamp_bind(ol_bind *c) {
  offer_with_bounds(c);
  ol_loops loops = {.f32 = c->kernels->binary->clamp};
  return ol_bind_loops(c, &loops);
}

static void clamp_gradient(ol_builder *b, ol_grad *g) {
  const ol_bounds *bounds = g->params;
  g->d_in[0] = ol_emit(b, &ol_op_clamp_grad, OL_IN(g->d_out[0], g->out[0]),
                       OL_ATTRS(OL_BOUNDS_ATTRS(*bounds)));
}

const ol_op ol_op_clamp = {
    .name = "Clamp",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_F32_TYPE}),
    .params_size = sizeof(ol_bounds),
    .parse = bounds_parse,
    OL_ELEMENTWISE_RECORD,
    .bind = clamp_bind,
    .grad = clamp_gradient,
};

/* The result has the symbols of y, which a spelled-out backward pass may have lost on its way. */
static ol_status clamp_grad_infer(ol_infer *c) {
  OL_TRY(ol_infer_broadcast(c));
  OL_TRY(ol_check_same_shape(&c->out[0], c->in[1]));
  c->out[0] = *c->in[1];
  return NULL;
}

static ol_status clamp_grad_bind(ol_bind *c) {
  offer_with_bounds(c);
  ol_loops loops = {.f32 = c->kernels->binary->clamp_grad};
  return ol_bind_loops(c, &loops);
}

const ol_op ol_op_clamp_grad = {
    .name = "ClampGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_F32_TYPE}, {"y", OL_LIKE(0)}),
    .params_size = sizeof(ol_bounds),
    .parse = bounds_parse,
    .flags = OL_PARTIAL_SHAPES | OL_ELEMENTWISE,
    .infer = clamp_grad_infer,
    .args_size = sizeof(ol_broadcast),
    .bind = clamp_grad_bind,
    .run = ol_run_elementwise,
};

/* Whether the bound is absent, or is a constant, which is then put in *number. */
static bool fixed_bound(const ol_value *bound, float *number) {
  if (!bound) return true;
  double constant;
  if (!ol_constant_scalar(bound, &constant) || isnan(constant)) return false;
  *number = (float)constant;
  return true;
}

static ol_value *clip(ol_builder *b, ol_value *x, ol_value *low, ol_value *high) {
  if (!low && !high) return x;
  ol_bounds bounds = OL_UNBOUNDED;
  if (x->type.dtype == ORLOP_FLOAT32 && fixed_bound(low, &bounds.min) &&
      fixed_bound(high, &bounds.max)) {
    return ol_emit(b, &ol_op_clamp, OL_IN(x), OL_ATTRS(OL_BOUNDS_ATTRS(bounds)));
  }
  if (low) x = ol_binary(b, &ol_op_max, x, low);
  return high ? ol_binary(b, &ol_op_min, x, high) : x;
}

static void relu_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = clip(b, node->in[0], ol_number_like(b, node->in[0], 0), NULL);
}

const ol_op ol_op_relu = {
    .name = "Relu",
    .since = 6,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES | OL_SIGNED_TYPES}),
    .expand = relu_expand,
};

static void clip_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *low = ol_as_scalar(b, "min", node->in[1]);
  out[0] = clip(b, node->in[0], low, ol_as_scalar(b, "max", node->in[2]));
}

const ol_op ol_op_clip = {
    .name = "Clip",
    .since = 11,
    .inputs =
        OL_INPUTS({"input", OL_NUMBER_TYPES}, {"min", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT},
                  {"max", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT}),
    .expand = clip_expand,
};

static void clip_6_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const ol_bounds *bounds = node->params;
  ol_value *x = node->in[0];
  ol_value *low = ol_number_like(b, x, bounds->min);
  out[0] = clip(b, x, low, ol_number_like(b, x, bounds->max));
}

const ol_op ol_op_clip_6 = {
    .name = "Clip",
    .since = 6,
    .until = 10,
    .inputs = OL_INPUTS({"input", OL_FLOAT_TYPES}),
    .params_size = sizeof(ol_bounds),
    .parse = bounds_parse,
    .expand = clip_6_expand,
};
