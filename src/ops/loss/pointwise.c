/* The losses that compare each prediction with a target of its own. */
#include <math.h>

#include "kernels/reduce.h"
#include "kernels/unary.h"
#include "ops/loss/record.h"
#include "ops/loss/shapes.h"

enum { BLOCK = 512 };

typedef struct pointwise_args pointwise_args;

/* At most BLOCK elements, from `first` on. */
typedef struct {
  size_t first, count;
  const float *predictions, *targets;
  const float *class_weights; /* all of them, or NULL */
} block;

/* Gives each element's loss, and its gradient as a part of the mean. */
typedef void formula_fn(const pointwise_args *a, block in, float *restrict losses,
                        float *restrict gradient);

/* The scratch holds each chunk's sum. */
struct pointwise_args {
  formula_fn *formula;
  size_t count, chunks, class_count;
  float share; /* one over the count */
  float delta;
  ol_conversion targets;
  const ol_kernels *kernels;
};

static void squared_error(const pointwise_args *a, block in, float *restrict losses,
                          float *restrict gradient) {
  for (size_t i = 0; i < in.count; i++) {
    float error = in.predictions[i] - in.targets[i];
    losses[i] = error * error;
    gradient[i] = error * (2 * a->share);
  }
}

static void absolute_error(const pointwise_args *a, block in, float *restrict losses,
                           float *restrict gradient) {
  for (size_t i = 0; i < in.count; i++) {
    float error = in.predictions[i] - in.targets[i];
    losses[i] = fabsf(error);
    gradient[i] = (float)((error > 0) - (error < 0)) * a->share;
  }
}

static void huber(const pointwise_args *a, block in, float *restrict losses,
                  float *restrict gradient) {
  for (size_t i = 0; i < in.count; i++) {
    float error = in.predictions[i] - in.targets[i];
    float size = fabsf(error);
    float slope = size > a->delta ? a->delta : size;
    losses[i] = slope * (size - 0.5f * slope);
    gradient[i] = copysignf(slope, error) * a->share;
  }
}

/* The loss is yes * softplus(-x) + no * softplus(x). Both terms and their slopes come from
 * exp(-|x|), which cannot overflow. It is NaN where a target is no probability. */
static void binary_cross_entropy(const pointwise_args *a, block in, float *restrict losses,
                                 float *restrict gradient) {
  float odds[BLOCK];
  a->kernels->unary->abs(in.count, in.predictions, odds);
  a->kernels->unary->neg(in.count, odds, odds);
  a->kernels->unary->exp(in.count, odds, odds);
  a->kernels->unary->log1p(in.count, odds, losses);

  size_t column = in.first % a->class_count;
  for (size_t i = 0; i < in.count; i++) {
    float x = in.predictions[i];
    float target = in.targets[i];
    float yes = in.class_weights ? target * in.class_weights[column] : target;
    float no = 1 - target;
    float agreeing = x > 0 ? yes : no;
    float opposing = x > 0 ? no : yes;
    float loss = (yes + no) * losses[i] + (opposing == 0 ? 0 : opposing * fabsf(x));
    float slope = (opposing - agreeing * odds[i]) / (1 + odds[i]) * a->share;
    losses[i] = target >= 0 && target <= 1 ? loss : NAN;
    gradient[i] = x > 0 ? slope : -slope;
    if (++column == a->class_count) column = 0;
  }
}

typedef struct {
  ol_loss_kind kind;
  formula_fn *formula;
  float delta;
} pointwise_params;

static ol_status pointwise_infer(ol_infer *c) {
  const ol_type *predictions = c->in[0];
  OL_TRY(ol_check_targets(predictions, c->in[1]));
  size_t weights = c->in[2] ? ol_type_count(c->in[2]) : 1;
  if (weights == 1) return NULL;
  if (predictions->rank > 0 && weights == (size_t)predictions->dims[predictions->rank - 1]) {
    return NULL;
  }
  return OL_BAD_INPUT(
      "there are %zu class weights, but the model's output is %s; give one weight, or one for each "
      "place along its last axis",
      weights, ol_describe(predictions).text);
}

static ol_status pointwise_bind(ol_bind *c) {
  const pointwise_params *p = c->params;
  pointwise_args *a = c->args;
  a->formula = p->formula;
  a->count = ol_type_count(c->in[0]);
  a->chunks = ol_ceil_div(a->count, OL_TASK_ELEMENTS);
  a->class_count = c->in[2] ? ol_type_count(c->in[2]) : 1;
  a->share = (float)(1 / (double)a->count);
  a->delta = p->delta;
  a->targets = ol_label_conversion(c);
  a->kernels = c->kernels;
  c->scratch_size = a->chunks * sizeof(double);
  OL_OFFER(c, OL_DO_POINTWISE_LOSS, OL_LOSS_OPERANDS,
           .loss = {p->kind, p->delta, .classes = a->class_count});
  return NULL;
}

static void pointwise_chunk(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const pointwise_args *a = r->args;
  float converted[BLOCK];
  float losses[BLOCK];
  double total = 0;
  for (size_t first = begin; first < end; first += BLOCK) {
    size_t count = OL_MIN(BLOCK, end - first);
    block in = {.first = first,
                .count = count,
                .predictions = (const float *)r->in[0] + first,
                .targets = ol_float_labels(&a->targets, r->in[1], first, count, converted),
                .class_weights = r->in[2]};
    a->formula(a, in, losses, (float *)r->out[1] + first);
    float sum;
    a->kernels->reduce->sum(count, 1, 1, losses, &sum);
    total += sum;
  }
  ((double *)r->scratch)[begin / OL_TASK_ELEMENTS] = total;
}

static ol_status check_targets(const pointwise_args *a, const void *targets) {
  if (a->formula == binary_cross_entropy) {
    return ol_check_probabilities("the targets of BCE", a->targets.from, targets, a->count);
  }
  for (size_t i = 0; i < a->count; i++) {
    double target = ol_read_number(a->targets.from, targets, i);
    if (isfinite(target)) continue;
    return OL_BAD_INPUT("the targets must be finite, but element %zu is %s", i,
                        isnan(target) ? "NaN" : "infinite");
  }
  return NULL;
}

static ol_status pointwise_run(const ol_run *r) {
  const pointwise_args *a = r->args;
  ol_parallel_ranges(r->pool, a->count, OL_TASK_ELEMENTS, pointwise_chunk, r);
  double total = 0;
  for (size_t i = 0; i < a->chunks; i++) total += ((const double *)r->scratch)[i];
  *(float *)r->out[0] = (float)(total / (double)a->count);
  /* Every bad target shows in the total, so a good batch needs no pass to check it. */
  return isfinite(total) ? NULL : check_targets(a, r->in[1]);
}

#define POINTWISE_LOSS(formula, op_name, kind)                                \
  static void formula##_parse(ol_attr_reader *reader, void *params) {         \
    *(pointwise_params *)params =                                             \
        (pointwise_params){kind, formula, ol_attr_float(reader, "delta", 1)}; \
  }                                                                           \
  const ol_op ol_op_##formula = {                                             \
      .name = (op_name),                                                      \
      .domain = OL_INTERNAL,                                                  \
      .inputs = OL_LOSS_INPUTS,                                               \
      .extra_outputs = 1,                                                     \
      .params_size = sizeof(pointwise_params),                                \
      .parse = formula##_parse,                                               \
      .types = ol_loss_types,                                                 \
      .infer = pointwise_infer,                                               \
      .args_size = sizeof(pointwise_args),                                    \
      .bind = pointwise_bind,                                                 \
      .run = pointwise_run,                                                   \
      .grad = ol_loss_grad,                                                   \
  }

POINTWISE_LOSS(squared_error, "SquaredError", OL_MSE);
POINTWISE_LOSS(absolute_error, "AbsoluteError", OL_L1);
POINTWISE_LOSS(huber, "Huber", OL_HUBER);
POINTWISE_LOSS(binary_cross_entropy, "BinaryCrossEntropy", OL_BCE_WITH_LOGITS);
