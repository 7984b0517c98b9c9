/* Functions of one number. The lowest integer is its own negation and absolute value. */
#include "ops/math/elementwise.h"

OL_UNARY_LOOP(neg_f64, double, double, -x)
OL_UNARY_LOOP(neg_u64, uint64_t, uint64_t, 0 - x)

static ol_status neg_bind(ol_bind *c) {
  ol_loops loops = {.unary_f32 = &c->kernels->unary->neg, .f64 = neg_f64, .i64 = neg_u64};
  return ol_bind_loops(c, &loops);
}

static void neg_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_unary(b, &ol_op_neg, g->d_out[0]);
}

const ol_op ol_op_neg = {
    .name = "Neg",
    .since = 6,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES | OL_SIGNED_TYPES}),
    OL_ELEMENTWISE_RECORD,
    .bind = neg_bind,
    .grad = neg_grad,
};

OL_UNARY_LOOP(abs_f64, double, double, fabs(x))
OL_UNARY_LOOP(abs_i64, int64_t, uint64_t, x < 0 ? 0 - (uint64_t)x : (uint64_t)x)

static void abs_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  if (ol_dtype_in(node->in[0]->type.dtype, OL_UNSIGNED_TYPES)) out[0] = node->in[0];
}

static ol_status abs_bind(ol_bind *c) {
  ol_loops loops = {.unary_f32 = &c->kernels->unary->abs, .f64 = abs_f64, .i64 = abs_i64};
  return ol_bind_loops(c, &loops);
}

static void abs_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_mul(b, g->d_out[0], ol_unary(b, &ol_op_sign, g->in[0]));
}

const ol_op ol_op_abs = {
    .name = "Abs",
    .since = 6,
    .inputs = OL_INPUTS({"X", OL_NUMBER_TYPES}),
    .expand = abs_expand,
    OL_ELEMENTWISE_RECORD,
    .bind = abs_bind,
    .grad = abs_grad,
};

/* For functions that are constant between their steps. */
static void step_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_zeros_like(b, g->in[0]);
}

OL_UNARY_LOOP(sign_f64, double, double, fabs(x) > 0 ? copysign(1, x) : x)
OL_UNARY_LOOP(sign_i64, int64_t, int64_t, (x > 0) - (x < 0))
OL_UNARY_LOOP(sign_u64, uint64_t, uint64_t, x > 0)

static ol_status sign_bind(ol_bind *c) {
  ol_loops loops = {
      .unary_f32 = &c->kernels->unary->sign, .f64 = sign_f64, .i64 = sign_i64, .u64 = sign_u64};
  return ol_bind_loops(c, &loops);
}

const ol_op ol_op_sign = {
    .name = "Sign",
    .since = 9,
    .inputs = OL_INPUTS({"input", OL_NUMBER_TYPES}),
    OL_ELEMENTWISE_RECORD,
    .bind = sign_bind,
    .grad = step_grad,
};

OL_UNARY_LOOP(floor_f64, double, double, floor(x))

static ol_status floor_bind(ol_bind *c) {
  ol_loops loops = {.unary_f32 = &c->kernels->unary->floor, .f64 = floor_f64};
  return ol_bind_loops(c, &loops);
}

const ol_op ol_op_floor = {
    .name = "Floor",
    .since = 6,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    OL_ELEMENTWISE_RECORD,
    .bind = floor_bind,
    .grad = step_grad,
};

OL_UNARY_LOOP(ceil_f64, double, double, ceil(x))

static ol_status ceil_bind(ol_bind *c) {
  ol_loops loops = {.unary_f32 = &c->kernels->unary->ceil, .f64 = ceil_f64};
  return ol_bind_loops(c, &loops);
}

const ol_op ol_op_ceil = {
    .name = "Ceil",
    .since = 6,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    OL_ELEMENTWISE_RECORD,
    .bind = ceil_bind,
    .grad = step_grad,
};

OL_UNARY_LOOP(round_f64, double, double, rint(x))

static ol_status round_bind(ol_bind *c) {
  ol_loops loops = {.unary_f32 = &c->kernels->unary->round, .f64 = round_f64};
  return ol_bind_loops(c, &loops);
}

const ol_op ol_op_round = {
    .name = "Round",
    .since = 11,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    OL_ELEMENTWISE_RECORD,
    .bind = round_bind,
    .grad = step_grad,
};

OL_UNARY_LOOP(reciprocal_f64, double, double, 1 / x)

static ol_status reciprocal_bind(ol_bind *c) {
  ol_loops loops = {.unary_f32 = &c->kernels->unary->reciprocal, .f64 = reciprocal_f64};
  return ol_bind_loops(c, &loops);
}

static void reciprocal_grad(ol_builder *b, ol_grad *g) {
  ol_value *y = g->out[0];
  g->d_in[0] = ol_unary(b, &ol_op_neg, ol_mul(b, ol_mul(b, g->d_out[0], y), y));
}

const ol_op ol_op_reciprocal = {
    .name = "Reciprocal",
    .since = 6,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    OL_ELEMENTWISE_RECORD,
    .bind = reciprocal_bind,
    .grad = reciprocal_grad,
};

OL_UNARY_LOOP(sqrt_f64, double, double, sqrt(x))

static ol_status sqrt_bind(ol_bind *c) {
  ol_loops loops = {.unary_f32 = &c->kernels->unary->sqrt, .f64 = sqrt_f64};
  return ol_bind_loops(c, &loops);
}

static void sqrt_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_div(b, ol_times(b, g->d_out[0], 0.5), g->out[0]);
}

const ol_op ol_op_sqrt = {
    .name = "Sqrt",
    .since = 6,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    OL_ELEMENTWISE_RECORD,
    .bind = sqrt_bind,
    .grad = sqrt_grad,
};

static void norm_root_grad(ol_builder *b, ol_grad *g) {
  ol_value *y = g->out[0], *zero = ol_number_like(b, y, 0);
  sqrt_grad(b, g);
  g->d_in[0] = ol_where(b, ol_binary(b, &ol_op_equal, y, zero), zero, g->d_in[0]);
}

/* Sqrt of a sum of squares. Where all of those are zero, it gives them a gradient of 0, not NaN. */
const ol_op ol_op_norm_root = {
    .name = "NormRoot",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    OL_ELEMENTWISE_RECORD,
    .bind = sqrt_bind,
    .grad = norm_root_grad,
};

OL_UNARY_LOOP(exp_f64, double, double, exp(x))

static ol_status exp_bind(ol_bind *c) {
  ol_loops loops = {.unary_f32 = &c->kernels->unary->exp, .f64 = exp_f64, .cost = OL_COST_FUNCTION};
  return ol_bind_loops(c, &loops);
}

static void exp_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_mul(b, g->d_out[0], g->out[0]);
}

const ol_op ol_op_exp = {
    .name = "Exp",
    .since = 6,
    .inputs = OL_INPUTS({"input", OL_FLOAT_TYPES}),
    OL_ELEMENTWISE_RECORD,
    .bind = exp_bind,
    .grad = exp_grad,
};

OL_UNARY_LOOP(log_f64, double, double, log(x))

static ol_status log_bind(ol_bind *c) {
  ol_loops loops = {.unary_f32 = &c->kernels->unary->log, .f64 = log_f64, .cost = OL_COST_FUNCTION};
  return ol_bind_loops(c, &loops);
}

static void log_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_div(b, g->d_out[0], g->in[0]);
}

const ol_op ol_op_log = {
    .name = "Log",
    .since = 6,
    .inputs = OL_INPUTS({"input", OL_FLOAT_TYPES}),
    OL_ELEMENTWISE_RECORD,
    .bind = log_bind,
    .grad = log_grad,
};

OL_UNARY_LOOP(erf_f64, double, double, erf(x))

static ol_status erf_bind(ol_bind *c) {
  ol_loops loops = {.unary_f32 = &c->kernels->unary->erf, .f64 = erf_f64, .cost = OL_COST_FUNCTION};
  return ol_bind_loops(c, &loops);
}

static void erf_grad(ol_builder *b, ol_grad *g) {
  ol_value *x = g->in[0];
  ol_value *bell = ol_unary(b, &ol_op_exp, ol_unary(b, &ol_op_neg, ol_mul(b, x, x)));
  g->d_in[0] = ol_mul(b, g->d_out[0], ol_times(b, bell, M_2_SQRTPI));
}

const ol_op ol_op_erf = {
    .name = "Erf",
    .since = 9,
    .inputs = OL_INPUTS({"input", OL_FLOAT_TYPES}),
    OL_ELEMENTWISE_RECORD,
    .bind = erf_bind,
    .grad = erf_grad,
};

OL_UNARY_LOOP(tanh_f64, double, double, tanh(x))

static ol_status tanh_bind(ol_bind *c) {
  ol_loops loops = {
      .unary_f32 = &c->kernels->unary->tanh, .f64 = tanh_f64, .cost = OL_COST_FUNCTION};
  return ol_bind_loops(c, &loops);
}

static void tanh_grad(ol_builder *b, ol_grad *g) {
  ol_value *y = g->out[0];
  ol_value *square = ol_mul(b, y, y);
  g->d_in[0] = ol_mul(b, g->d_out[0], ol_sub(b, ol_number_like(b, y, 1), square));
}

const ol_op ol_op_tanh = {
    .name = "Tanh",
    .since = 6,
    .inputs = OL_INPUTS({"input", OL_FLOAT_TYPES}),
    OL_ELEMENTWISE_RECORD,
    .bind = tanh_bind,
    .grad = tanh_grad,
};
