/* Add, Sub, Mul, Div, Mod and Pow.
 *
 * Integers wrap on overflow, so the lowest divided by -1 is the lowest again. An integer Div or Mod
 * by 0 gives 0. Signed types use unsigned loops where the bits are the same. */
#include "ops/math/elementwise.h"

OL_BINARY_LOOP(add_f64, double, double, a + b)
OL_BINARY_LOOP(add_u64, uint64_t, uint64_t, a + b)

static ol_status add_bind(ol_bind *c) {
  ol_loops loops = {.f32 = c->kernels->binary->add, .f64 = add_f64, .i64 = add_u64};
  return ol_bind_loops(c, &loops);
}

static void add_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = g->d_in[1] = g->d_out[0];
}

const ol_op ol_op_add = {
    .name = "Add",
    .since = 7,
    .inputs = OL_INPUTS({"A", OL_NUMBER_TYPES}, {"B", OL_LIKE(0)}),
    OL_ELEMENTWISE_RECORD,
    .bind = add_bind,
    .grad = add_grad,
};

OL_BINARY_LOOP(sub_f64, double, double, a - b)
OL_BINARY_LOOP(sub_u64, uint64_t, uint64_t, a - b)

static ol_status sub_bind(ol_bind *c) {
  ol_loops loops = {.f32 = c->kernels->binary->sub, .f64 = sub_f64, .i64 = sub_u64};
  return ol_bind_loops(c, &loops);
}

static void sub_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = g->d_out[0];
  g->d_in[1] = ol_unary(b, &ol_op_neg, ol_sum_like(b, g->d_out[0], g->in[1]));
}

const ol_op ol_op_sub = {
    .name = "Sub",
    .since = 7,
    .inputs = OL_INPUTS({"A", OL_NUMBER_TYPES}, {"B", OL_LIKE(0)}),
    OL_ELEMENTWISE_RECORD,
    .bind = sub_bind,
    .grad = sub_grad,
};

OL_BINARY_LOOP(mul_f64, double, double, (a * b))
OL_BINARY_LOOP(mul_u64, uint64_t, uint64_t, (a * b))

static ol_status mul_bind(ol_bind *c) {
  ol_loops loops = {.f32 = c->kernels->binary->mul, .f64 = mul_f64, .i64 = mul_u64};
  return ol_bind_loops(c, &loops);
}

static void mul_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_mul(b, g->d_out[0], g->in[1]);
  g->d_in[1] = ol_mul(b, g->d_out[0], g->in[0]);
}

const ol_op ol_op_mul = {
    .name = "Mul",
    .since = 7,
    .inputs = OL_INPUTS({"A", OL_NUMBER_TYPES}, {"B", OL_LIKE(0)}),
    OL_ELEMENTWISE_RECORD,
    .bind = mul_bind,
    .grad = mul_grad,
};

static int64_t quotient(int64_t a, int64_t b) {
  if (b == -1) return (int64_t)(0 - (uint64_t)a);
  return b ? a / b : 0;
}

OL_BINARY_LOOP(div_f64, double, double, a / b)
OL_BINARY_LOOP(div_i64, int64_t, int64_t, quotient(a, b))
OL_BINARY_LOOP(div_u64, uint64_t, uint64_t, b ? a / b : 0)

static ol_status div_bind(ol_bind *c) {
  ol_loops loops = {.f32 = c->kernels->binary->div, .f64 = div_f64, .i64 = div_i64, .u64 = div_u64};
  return ol_bind_loops(c, &loops);
}

static void div_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_div(b, g->d_out[0], g->in[1]);
  ol_value *product = ol_mul(b, g->d_in[0], g->out[0]);
  g->d_in[1] = ol_unary(b, &ol_op_neg, ol_sum_like(b, product, g->in[1]));
}

const ol_op ol_op_div = {
    .name = "Div",
    .since = 7,
    .inputs = OL_INPUTS({"A", OL_NUMBER_TYPES}, {"B", OL_LIKE(0)}),
    OL_ELEMENTWISE_RECORD,
    .bind = div_bind,
    .grad = div_grad,
};

typedef struct {
  bool truncates; /* the result has the dividend's sign, and otherwise the divisor's */
} mod_params;

static void mod_parse(ol_attr_reader *reader, void *params) {
  int64_t mode = ol_attr_int(reader, "fmod", 0);
  if (mode != 0 && mode != 1) ol_attr_reject(reader, "attribute 'fmod' must be 0 or 1");
  ((mod_params *)params)->truncates = mode == 1;
}

static double float_remainder(double a, double b, const mod_params *p) {
  double rest = fmod(a, b);
  if (p->truncates) return rest;
  if (rest == 0) return copysign(0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

static int64_t integer_remainder(int64_t a, int64_t b, const mod_params *p) {
  int64_t rest = b == 0 || b == -1 ? 0 : a % b;
  return !p->truncates && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

OL_BINARY_LOOP(mod_f64, double, double, float_remainder(a, b, params))
OL_BINARY_LOOP(mod_i64, int64_t, int64_t, integer_remainder(a, b, params))
OL_BINARY_LOOP(mod_u64, uint64_t, uint64_t, b ? a % b : 0)

static ol_status mod_bind(ol_bind *c) {
  ol_loops loops = {.f64 = mod_f64, .i64 = mod_i64, .u64 = mod_u64, .cost = OL_COST_SCALAR};
  return ol_bind_loops(c, &loops);
}

static void mod_grad(ol_builder *b, ol_grad *g) {
  ol_value *minus_quotient = ol_div(b, ol_sub(b, g->out[0], g->in[0]), g->in[1]);
  g->d_in[0] = g->d_out[0];
  g->d_in[1] = ol_mul(b, g->d_out[0], ol_unary(b, &ol_op_round, minus_quotient));
}

const ol_op ol_op_mod = {
    .name = "Mod",
    .since = 10,
    .inputs = OL_INPUTS({"A", OL_NUMBER_TYPES}, {"B", OL_LIKE(0)}),
    .params_size = sizeof(mod_params),
    .parse = mod_parse,
    OL_ELEMENTWISE_RECORD,
    .bind = mod_bind,
    .grad = mod_grad,
};

static uint64_t wrapping_power(uint64_t base, uint64_t exponent) {
  uint64_t power = 1;
  for (; exponent; exponent >>= 1, base *= base) {
    if (exponent & 1) power *= base;
  }
  return power;
}

/* A negative exponent gives the truncated reciprocal, which is 0 for all bases but 1 and -1. */
static int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  return (int64_t)wrapping_power((uint64_t)base, (uint64_t)exponent);
}

OL_BINARY_LOOP(pow_f64, double, double, pow(a, b))
OL_BINARY_LOOP(pow_i64, int64_t, int64_t, integer_power(a, b))
OL_BINARY_LOOP(pow_u64, uint64_t, uint64_t, wrapping_power(a, b))

/* The exponent's value is only known in a run, so both ways are planned. */
typedef struct {
  ol_broadcast general, small;
  bool may_be_small;
  orlop_dtype exponent_dtype;
} pow_args;

static ol_status pow_bind(ol_bind *c) {
  pow_args *a = c->args;
  a->exponent_dtype = c->in[1]->dtype;
  ol_loop general = {pow_f64, NULL, ORLOP_FLOAT64, ORLOP_FLOAT64, OL_COST_SCALAR};
  if (ol_dtype_in(c->in[0]->dtype, OL_INTEGER_TYPES) &&
      ol_dtype_in(a->exponent_dtype, OL_INTEGER_TYPES)) {
    general.run = a->exponent_dtype == ORLOP_UINT64 ? pow_u64 : pow_i64;
    general.operands = general.result = ORLOP_INT64;
  }
  ol_broadcast_plan(&a->general, c, &general);
  ol_offer_function(c, "Pow", NULL);

  a->may_be_small = c->in[0]->dtype == ORLOP_FLOAT32 && ol_type_count(c->in[1]) == 1;
  if (a->may_be_small) {
    ol_loop small = {.run = c->kernels->binary->small_power, .operands = ORLOP_FLOAT32};
    ol_broadcast_plan(&a->small, c, &small);
  }
  return NULL;
}

static bool is_small_exponent(double exponent) {
  double size = fabs(exponent);
  return size == 0.5 || (size <= OL_LARGEST_SMALL_POWER && size == (int)size);
}

static ol_status pow_run(const ol_run *r) {
  const pow_args *a = r->args;
  bool small = a->may_be_small && is_small_exponent(ol_read_number(a->exponent_dtype, r->in[1], 0));
  ol_broadcast_run(small ? &a->small : &a->general, r);
  return NULL;
}

static ol_value *one_where_zero(ol_builder *b, ol_value *x) {
  ol_value *is_zero = ol_binary(b, &ol_op_equal, x, ol_number_like(b, x, 0));
  return ol_where(b, is_zero, ol_number_like(b, x, 1), x);
}

/* Zeros are replaced where 0 * infinity would arise, so that those gradients are 0. */
static void pow_grad(ol_builder *b, ol_grad *g) {
  ol_value *x = g->in[0], *dy = g->d_out[0];
  ol_value *exponent = ol_cast(b, g->in[1], x->type.dtype);
  double constant;
  bool squares = ol_constant_scalar(exponent, &constant) && constant == 2;
  ol_value *lower_power =
      squares ? x : ol_binary(b, &ol_op_pow, x, ol_plus(b, one_where_zero(b, exponent), -1));
  g->d_in[0] = ol_mul(b, ol_mul(b, dy, exponent), lower_power);

  if (!ol_dtype_in(g->in[1]->type.dtype, OL_FLOAT_TYPES)) return;
  ol_value *slope = ol_mul(b, g->out[0], ol_unary(b, &ol_op_log, one_where_zero(b, x)));
  g->d_in[1] = ol_cast(b, ol_mul(b, dy, slope), g->in[1]->type.dtype);
}

const ol_op ol_op_pow = {
    .name = "Pow",
    .since = 7,
    .inputs =
        OL_INPUTS({"X", OL_FLOAT_TYPES | OL_INDEX_TYPES}, {"Y", OL_NUMBER_TYPES, OL_NOT_WEIGHT}),
    .flags = OL_PARTIAL_SHAPES | OL_ELEMENTWISE,
    .infer = ol_infer_broadcast,
    .args_size = sizeof(pow_args),
    .bind = pow_bind,
    .run = pow_run,
    .grad = pow_grad,
};
