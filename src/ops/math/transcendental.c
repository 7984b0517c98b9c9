/* The trigonometric and hyperbolic functions, Expm1 and Log1p. Those without a vector kernel are
 * computed in float64. */
#include "ops/math/elementwise.h"

/* Defines the record for the C library's `function`. Its derivative is `slope`, a formula in x and
 * y = function(x). */
#define FUNCTION(function, op_name, version, kernel, slope)           \
  OL_UNARY_LOOP(function##_f64, double, double, function(x))          \
  static ol_status function##_bind(ol_bind *c) {                      \
    ol_loops loops = {.unary_f32 = (kernel), .f64 = function##_f64};  \
    loops.cost = loops.unary_f32 ? OL_COST_FUNCTION : OL_COST_SCALAR; \
    return ol_bind_loops(c, &loops);                                  \
  }                                                                   \
  static void function##_grad(ol_builder *b, ol_grad *g) {            \
    __attribute__((unused)) ol_value *x = g->in[0], *y = g->out[0];   \
    g->d_in[0] = ol_mul(b, g->d_out[0], slope);                       \
  }                                                                   \
  const ol_op ol_op_##function = {                                    \
      .name = (op_name),                                              \
      .since = (version),                                             \
      .inputs = OL_INPUTS({"input", OL_FLOAT_TYPES}),                 \
      OL_ELEMENTWISE_RECORD,                                          \
      .bind = function##_bind,                                        \
      .grad = function##_grad,                                        \
  }

#define VECTOR(function) (&c->kernels->unary->function)

static ol_value *square_plus(ol_builder *b, ol_value *x, double term) {
  return ol_plus(b, ol_mul(b, x, x), term);
}

static ol_value *one_minus_square(ol_builder *b, ol_value *x) {
  return ol_mul(b, ol_sub(b, ol_number_like(b, x, 1), x), ol_plus(b, x, 1));
}

static ol_value *one_over(ol_builder *b, ol_value *x) {
  return ol_unary(b, &ol_op_reciprocal, x);
}

static ol_value *one_over_root(ol_builder *b, ol_value *x) {
  return one_over(b, ol_unary(b, &ol_op_sqrt, x));
}

FUNCTION(sin, "Sin", 7, VECTOR(sin), ol_unary(b, &ol_op_cos, x));
FUNCTION(cos, "Cos", 7, VECTOR(cos), ol_times(b, ol_unary(b, &ol_op_sin, x), -1));
FUNCTION(tan, "Tan", 7, NULL, square_plus(b, y, 1));
FUNCTION(asin, "Asin", 7, NULL, one_over_root(b, one_minus_square(b, x)));
FUNCTION(acos, "Acos", 7, NULL, ol_times(b, one_over_root(b, one_minus_square(b, x)), -1));
FUNCTION(atan, "Atan", 7, NULL, one_over(b, square_plus(b, x, 1)));
FUNCTION(sinh, "Sinh", 9, NULL, ol_unary(b, &ol_op_cosh, x));
FUNCTION(cosh, "Cosh", 9, NULL, ol_unary(b, &ol_op_sinh, x));
FUNCTION(asinh, "Asinh", 9, NULL, one_over_root(b, square_plus(b, x, 1)));
FUNCTION(acosh, "Acosh", 9, NULL, one_over_root(b, square_plus(b, x, -1)));
FUNCTION(atanh, "Atanh", 9, NULL, one_over(b, one_minus_square(b, x)));
FUNCTION(expm1, "Expm1", 29, VECTOR(expm1), ol_plus(b, y, 1));
FUNCTION(log1p, "Log1p", 29, VECTOR(log1p), one_over(b, ol_plus(b, x, 1)));
