/* Activations, other than those that only clamp. */
#include <float.h>

#include "ops/math/elementwise.h"

static double sigmoid(double x) {
  double power = exp(-fabs(x));
  return (x < 0 ? power : 1) / (1 + power);
}

OL_UNARY_LOOP(sigmoid_f64, double, double, sigmoid(x))

static ol_status sigmoid_bind(ol_bind *c) {
  ol_loops loops = {
      .unary_f32 = &c->kernels->unary->sigmoid, .f64 = sigmoid_f64, .cost = OL_COST_FUNCTION};
  return ol_bind_loops(c, &loops);
}

static void sigmoid_grad(ol_builder *b, ol_grad *g) {
  ol_value *y = g->out[0];
  ol_value *slope = ol_mul(b, y, ol_sub(b, ol_number_like(b, y, 1), y));
  g->d_in[0] = ol_mul(b, g->d_out[0], slope);
}

const ol_op ol_op_sigmoid = {
    .name = "Sigmoid",
    .since = 6,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    OL_ELEMENTWISE_RECORD,
    .bind = sigmoid_bind,
    .grad = sigmoid_grad,
};

OL_UNARY_LOOP(softplus_f64, double, double, fmax(x, 0) + log1p(exp(-fabs(x))))

static ol_status softplus_bind(ol_bind *c) {
  ol_loops loops = {
      .unary_f32 = &c->kernels->unary->softplus, .f64 = softplus_f64, .cost = OL_COST_FUNCTION};
  return ol_bind_loops(c, &loops);
}

static void softplus_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_mul(b, g->d_out[0], ol_unary(b, &ol_op_sigmoid, g->in[0]));
}

const ol_op ol_op_softplus = {
    .name = "Softplus",
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    OL_ELEMENTWISE_RECORD,
    .bind = softplus_bind,
    .grad = softplus_grad,
};

typedef struct {
  bool tanh_form;
} gelu_params;

static void gelu_parse(ol_attr_reader *reader, void *params) {
  static const char *const forms[] = {"none", "tanh", NULL};
  ((gelu_params *)params)->tanh_form = ol_attr_choice(reader, "approximate", forms) == 1;
}

#define TANH_FORM_SCALE (M_2_SQRTPI * M_SQRT2)
#define TANH_FORM_CUBIC 0.044715

/* Gelu is x times this: the normal distribution function, or its approximation. */
static double gelu_gate(double x, const gelu_params *p) {
  if (!p->tanh_form) return 0.5 * erfc(-x * M_SQRT1_2);
  return sigmoid(TANH_FORM_SCALE * x * (1 + TANH_FORM_CUBIC * x * x));
}

static double gelu_slope(double x, const gelu_params *p) {
  double gate = gelu_gate(x, p);
  if (gate == 0 || gate == 1) return gate;
  if (!p->tanh_form) return gate + x * exp(-0.5 * x * x) / sqrt(2 * M_PI);
  return gate + x * gate * (1 - gate) * TANH_FORM_SCALE * (1 + 3 * TANH_FORM_CUBIC * x * x);
}

OL_UNARY_LOOP(gelu_f64, double, double, fmax(x, -DBL_MAX) * gelu_gate(x, params))
OL_BINARY_LOOP(gelu_grad_f64, double, double, gelu_slope(b, params) * a)

static ol_status gelu_bind(ol_bind *c) {
  const gelu_params *p = c->params;
  ol_offer_function(c, p->tanh_form ? "GeluTanh" : "Gelu", NULL);
  const ol_unary_kernels *kernels = c->kernels->unary;
  ol_loops loops = {.unary_f32 = p->tanh_form ? &kernels->gelu_tanh : &kernels->gelu,
                    .f64 = gelu_f64,
                    .cost = OL_COST_FUNCTION};
  return ol_bind_loops(c, &loops);
}

static void gelu_gradient(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_emit(b, &ol_op_gelu_grad, OL_IN(g->d_out[0], g->in[0]), g->node->attrs);
}

const ol_op ol_op_gelu = {
    .name = "Gelu",
    .since = 20,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .params_size = sizeof(gelu_params),
    .parse = gelu_parse,
    OL_ELEMENTWISE_RECORD,
    .bind = gelu_bind,
    .grad = gelu_gradient,
};

static ol_status gelu_grad_bind(ol_bind *c) {
  const gelu_params *p = c->params;
  ol_offer_function(c, p->tanh_form ? "GeluTanhGrad" : "GeluGrad", NULL);
  const ol_binary_kernels *kernels = c->kernels->binary;
  ol_loops loops = {.f32 = p->tanh_form ? kernels->gelu_tanh_grad : kernels->gelu_grad,
                    .f64 = gelu_grad_f64,
                    .cost = OL_COST_FUNCTION};
  return ol_bind_loops(c, &loops);
}

const ol_op ol_op_gelu_grad = {
    .name = "GeluGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_FLOAT_TYPES}, {"x", OL_LIKE(0)}),
    .params_size = sizeof(gelu_params),
    .parse = gelu_parse,
    OL_ELEMENTWISE_RECORD,
    .bind = gelu_grad_bind,
};

typedef struct {
  float alpha, beta;
} hard_sigmoid_params;

static void hard_sigmoid_parse(ol_attr_reader *reader, void *params) {
  hard_sigmoid_params *p = params;
  p->alpha = ol_attr_float(reader, "alpha", 0.2f);
  p->beta = ol_attr_float(reader, "beta", 0.5f);
}

static void hard_sigmoid_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const hard_sigmoid_params *p = node->params;
  ol_value *line = ol_plus(b, ol_times(b, node->in[0], p->alpha), p->beta);
  ol_value *zero = ol_number_like(b, line, 0);
  ol_value *one = ol_number_like(b, line, 1);
  out[0] = ol_emit(b, &ol_op_clip, OL_IN(line, zero, one), OL_NO_ATTRS);
}

const ol_op ol_op_hard_sigmoid = {
    .name = "HardSigmoid",
    .since = 6,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .params_size = sizeof(hard_sigmoid_params),
    .parse = hard_sigmoid_parse,
    .expand = hard_sigmoid_expand,
};

OL_UNARY_LOOP(hard_swish_f64, double, double, x <= -3 ? 0 : x * fmin(1, (x + 3) / 6))

static ol_status hard_swish_bind(ol_bind *c) {
  ol_loops loops = {.unary_f32 = &c->kernels->unary->hard_swish, .f64 = hard_swish_f64};
  return ol_bind_loops(c, &loops);
}

static void hard_swish_grad(ol_builder *b, ol_grad *g) {
  ol_value *x = g->in[0], *dy = g->d_out[0];
  ol_value *curved = ol_mul(b, dy, ol_plus(b, ol_times(b, x, 1.0 / 3), 0.5));
  ol_value *below_end = ol_binary(b, &ol_op_less, x, ol_number_like(b, x, 3));
  ol_value *above_start = ol_binary(b, &ol_op_greater, x, ol_number_like(b, x, -3));
  ol_value *active = ol_where(b, below_end, curved, dy);
  g->d_in[0] = ol_where(b, above_start, active, ol_number_like(b, x, 0));
}

const ol_op ol_op_hard_swish = {
    .name = "HardSwish",
    .since = 14,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    OL_ELEMENTWISE_RECORD,
    .bind = hard_swish_bind,
    .grad = hard_swish_grad,
};

OL_BINARY_LOOP(prelu_f64, double, double, a < 0 ? a * b : a)
OL_BINARY_LOOP(prelu_i64, int64_t, int64_t, a < 0 ? (int64_t)((uint64_t)a * (uint64_t)b) : a)

static void prelu_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  if (ol_dtype_in(node->in[0]->type.dtype, OL_UNSIGNED_TYPES)) out[0] = node->in[0];
}

static ol_status prelu_infer(ol_infer *c) {
  OL_TRY(ol_infer_broadcast(c));
  if (!ol_shapes_differ(c->out, c->in[0])) return ol_infer_same_shape(c);
  return OL_BAD_INPUT("the slope %s does not broadcast to %s", ol_describe(c->in[1]).text,
                      ol_describe(c->in[0]).text);
}

static ol_status prelu_bind(ol_bind *c) {
  ol_loops loops = {.f32 = c->kernels->binary->prelu, .f64 = prelu_f64, .i64 = prelu_i64};
  return ol_bind_loops(c, &loops);
}

static void prelu_grad(ol_builder *b, ol_grad *g) {
  ol_value *x = g->in[0], *dy = g->d_out[0];
  ol_value *zero = ol_number_like(b, x, 0);
  ol_value *positive = ol_binary(b, &ol_op_greater, x, zero);
  g->d_in[0] = ol_where(b, positive, dy, ol_mul(b, dy, g->in[1]));
  g->d_in[1] = ol_where(b, positive, zero, ol_mul(b, dy, x));
}

const ol_op ol_op_prelu = {
    .name = "PRelu",
    .since = 7,
    .inputs = OL_INPUTS({"X", OL_NUMBER_TYPES}, {"slope", OL_LIKE(0), OL_WEIGHT}),
    .flags = OL_PARTIAL_SHAPES | OL_ELEMENTWISE,
    .expand = prelu_expand,
    .infer = prelu_infer,
    .args_size = sizeof(ol_broadcast),
    .bind = prelu_bind,
    .run = ol_run_elementwise,
    .grad = prelu_grad,
};

static void leaky_relu_parse(ol_attr_reader *reader, void *params) {
  *(float *)params = ol_attr_float(reader, "alpha", 0.01f);
}

static void leaky_relu_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const float *alpha = node->params;
  out[0] = ol_binary(b, &ol_op_prelu, node->in[0], ol_number_like(b, node->in[0], *alpha));
}

const ol_op ol_op_leaky_relu = {
    .name = "LeakyRelu",
    .since = 6,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .params_size = sizeof(float),
    .parse = leaky_relu_parse,
    .expand = leaky_relu_expand,
};
