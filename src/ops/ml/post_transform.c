#include "ops/ml/post_transform.h"

#include "ops/math/elementwise.h"

/* The constant of Winitzki's approximation of erf. */
#define WINITZKI 0.147

/* What SOFTMAX_ZERO takes for zero. */
#define NEGLIGIBLE 1e-7

/* Nearer to 0 than this, a quotient in the probit's slope is taken at its limit. */
#define NEAR_THE_LIMIT 1e-4

ol_post_transform ol_attr_post_transform(ol_attr_reader *reader) {
  static const char *const names[] = {"NONE",         "SOFTMAX", "LOGISTIC",
                                      "SOFTMAX_ZERO", "PROBIT",  NULL};
  return (ol_post_transform)ol_attr_choice(reader, "post_transform", names);
}

/* Winitzki's approximation, good to 0.2%, as in ONNX Runtime and the standard's reference. */
static double probit(double p) {
  const double a = WINITZKI;
  double x = 2 * p - 1;
  double logarithm = log((1 - x) * (1 + x));
  double middle = 2 / (M_PI * a) + logarithm / 2;
  return copysign(M_SQRT2 * sqrt(sqrt(middle * middle - logarithm / a) - middle), x);
}

static void softmax(double *scores, size_t count, bool keeps_zeros) {
  double highest = -INFINITY;
  for (size_t i = 0; i < count; i++) highest = OL_MAX(highest, scores[i]);
  double total = 0;
  for (size_t i = 0; i < count; i++) {
    scores[i] = keeps_zeros && fabs(scores[i]) <= NEGLIGIBLE ? 0 : exp(scores[i] - highest);
    total += scores[i];
  }
  for (size_t i = 0; i < count; i++) scores[i] = total == 0 ? 1 / (double)count : scores[i] / total;
}

void ol_transform_scores(ol_post_transform transform, double *scores, size_t count) {
  if (transform == OL_POST_SOFTMAX || transform == OL_POST_SOFTMAX_ZERO) {
    softmax(scores, count, transform == OL_POST_SOFTMAX_ZERO);
  } else if (transform == OL_POST_LOGISTIC) {
    for (size_t i = 0; i < count; i++) scores[i] = 1 / (1 + exp(-scores[i]));
  } else if (transform == OL_POST_PROBIT) {
    for (size_t i = 0; i < count; i++) scores[i] = probit(scores[i]);
  }
}

typedef struct {
  ol_post_transform transform;
  size_t rows, width;
} transform_args;

static void transform_parse(ol_attr_reader *reader, void *params) {
  *(ol_post_transform *)params = (ol_post_transform)ol_attr_int(reader, "transform", 0);
}

static ol_status transform_bind(ol_bind *c) {
  *(transform_args *)c->args = (transform_args){.transform = *(const ol_post_transform *)c->params,
                                                .rows = (size_t)c->in[0]->dims[0],
                                                .width = (size_t)c->in[0]->dims[1]};
  return NULL;
}

static void transform_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const transform_args *a = r->args;
  const double *x = r->in[0];
  double *y = r->out[0];
  for (size_t at = begin * a->width; at < end * a->width; at += a->width) {
    for (size_t i = at; i < at + a->width; i++) y[i] = x[i];
    ol_transform_scores(a->transform, y + at, a->width);
  }
}

static ol_status transform_run(const ol_run *r) {
  const transform_args *a = r->args;
  ol_parallel_ranges(r->pool, a->rows, ol_grain(a->width * 16), transform_rows, r);
  return NULL;
}

static ol_value *is_within(ol_builder *b, ol_value *x, double bound) {
  return ol_binary(b, &ol_op_less_or_equal, ol_unary(b, &ol_op_abs, x),
                   ol_number_like(b, x, bound));
}

/* The approximation's own slope. With x = 2p - 1 and u = 1 + a y^2 / 2, that is
 * 4 (x / y) u^2 / ((1 - x^2) (u^2 + 4 / pi - 1)), and x / y has a limit at 0. */
static ol_value *probit_slope(ol_builder *b, ol_value *p, ol_value *y) {
  ol_value *x = ol_plus(b, ol_times(b, p, 2), -1);
  ol_value *limit = ol_number_like(b, x, sqrt(M_2_PI));
  ol_value *ratio = ol_where(b, is_within(b, x, NEAR_THE_LIMIT), limit, ol_div(b, x, y));
  ol_value *u = ol_plus(b, ol_times(b, ol_mul(b, y, y), WINITZKI / 2), 1);
  ol_value *square = ol_mul(b, u, u);
  ol_value *spread = ol_sub(b, p, ol_mul(b, p, p)); /* (1 - x^2) / 4 */
  return ol_div(b, ol_mul(b, ratio, square), ol_mul(b, spread, ol_plus(b, square, 4 / M_PI - 1)));
}

/* ol_emit_transform leaves only the softmaxes and the probit to this operator. */
static void transform_grad(ol_builder *b, ol_grad *g) {
  ol_post_transform transform = *(const ol_post_transform *)g->params;
  ol_value *x = g->in[0], *y = g->out[0], *dy = g->d_out[0];
  if (transform == OL_POST_PROBIT) {
    g->d_in[0] = ol_mul(b, dy, probit_slope(b, x, y));
    return;
  }
  ol_value *dot = ol_reduce_axis(b, &ol_op_reduce_sum, ol_mul(b, dy, y), 1);
  g->d_in[0] = ol_mul(b, y, ol_sub(b, dy, dot));
  if (transform == OL_POST_SOFTMAX_ZERO) {
    g->d_in[0] = ol_where(b, is_within(b, x, NEGLIGIBLE), ol_number_like(b, x, 0), g->d_in[0]);
  }
}

const ol_op ol_op_transform_scores = {
    .name = "TransformScores",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"scores", OL_BIT(ORLOP_FLOAT64)}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_post_transform),
    .parse = transform_parse,
    .infer = ol_infer_same_shape,
    .args_size = sizeof(transform_args),
    .bind = transform_bind,
    .run = transform_run,
    .grad = transform_grad,
};

ol_value *ol_emit_transform(ol_builder *b, ol_post_transform transform, ol_value *scores) {
  if (transform == OL_POST_LOGISTIC) {
    scores = ol_unary(b, &ol_op_sigmoid, scores);
  } else if (transform == OL_POST_SOFTMAX && scores->type.dtype == ORLOP_FLOAT32) {
    scores = ol_unary(b, &ol_op_softmax, scores);
  } else if (transform != OL_POST_NONE) {
    ol_value *wide = ol_cast(b, scores, ORLOP_FLOAT64);
    scores =
        ol_emit(b, &ol_op_transform_scores, OL_IN(wide), OL_ATTRS(OL_INT("transform", transform)));
  }
  return ol_cast(b, scores, ORLOP_FLOAT32);
}
