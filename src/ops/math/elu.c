/* Elu, Selu and Celu. All are gamma * x above zero, and gamma * alpha * expm1(x / width) below. */
#include "ops/math/elementwise.h"

typedef struct {
  float alpha, gamma, width;
} elu_params;

static void elu_parse(ol_attr_reader *reader, void *params) {
  *(elu_params *)params = (elu_params){ol_attr_float(reader, "alpha", 1), 1, 1};
}

static void selu_parse(ol_attr_reader *reader, void *params) {
  *(elu_params *)params = (elu_params){ol_attr_float(reader, "alpha", 1.6732632f),
                                       ol_attr_float(reader, "gamma", 1.050701f), 1};
}

static void celu_parse(ol_attr_reader *reader, void *params) {
  float alpha = ol_attr_float(reader, "alpha", 1);
  if (alpha == 0) ol_attr_reject(reader, "attribute 'alpha' must not be 0");
  *(elu_params *)params = (elu_params){alpha, 1, alpha};
}

typedef struct {
  ol_broadcast plan; /* first, for ol_run_elementwise */
  elu_params params;
  ol_unary_fn *expm1;
} elu_args;

static double elu(double x, const elu_args *a) {
  const elu_params *p = &a->params;
  return p->gamma * (x > 0 ? x : p->alpha * expm1(x / p->width));
}

OL_UNARY_LOOP(elu_f64, double, double, elu(x, params))

static void elu_f32(size_t n, const void *const *in, void *out, const void *params) {
  const elu_args *a = params;
  const elu_params p = a->params;
  float below[256];
  for (size_t done = 0; done < n; done += OL_COUNT(below)) {
    size_t count = OL_MIN(OL_COUNT(below), n - done);
    const float *x = (const float *)in[0] + done;
    float *y = (float *)out + done;
    for (size_t i = 0; i < count; i++) below[i] = x[i] / p.width;
    a->expm1(count, below, below);
    for (size_t i = 0; i < count; i++) below[i] *= p.alpha;
    for (size_t i = 0; i < count; i++) {
      float curve = below[i];
      y[i] = p.gamma * (isgreater(x[i], 0.0f) ? x[i] : curve);
    }
  }
}

static ol_status elu_bind(ol_bind *c) {
  elu_args *a = c->args;
  a->params = *(const elu_params *)c->params;
  ol_offer_function(c, "Elu", (float[]){a->params.alpha, a->params.gamma, a->params.width});
  a->expm1 = c->kernels->unary->expm1;
  ol_loop_fn *loop = c->out->dtype == ORLOP_FLOAT32 ? elu_f32 : elu_f64;
  return ol_bind_loop(c, &(ol_loop){loop, a, .cost = OL_COST_FUNCTION});
}

static void elu_grad(ol_builder *b, ol_grad *g) {
  const elu_params *p = g->params;
  ol_value *x = g->in[0];
  ol_value *power = ol_plus(b, g->out[0], (double)p->gamma * p->alpha);
  ol_value *positive = ol_binary(b, &ol_op_greater, x, ol_number_like(b, x, 0));
  ol_value *above = ol_number_like(b, x, p->gamma), *below = ol_times(b, power, 1.0 / p->width);
  g->d_in[0] = ol_mul(b, g->d_out[0], ol_where(b, positive, above, below));
}

#define ELU_RECORD                                                                               \
  .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}), .flags = OL_PARTIAL_SHAPES | OL_ELEMENTWISE,       \
  .params_size = sizeof(elu_params), .infer = ol_infer_broadcast, .args_size = sizeof(elu_args), \
  .bind = elu_bind, .run = ol_run_elementwise, .grad = elu_grad

const ol_op ol_op_elu = {.name = "Elu", .since = 6, .parse = elu_parse, ELU_RECORD};
const ol_op ol_op_selu = {.name = "Selu", .since = 6, .parse = selu_parse, ELU_RECORD};
const ol_op ol_op_celu = {.name = "Celu", .since = 12, .parse = celu_parse, ELU_RECORD};
