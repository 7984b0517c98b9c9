/* Momentum, Adagrad and Adam. After the rate and the step count, a node takes all its tensors, then
 * all their gradients, and then each kind of state. It gives the tensors and the states anew. */
#include "ops/shape/operands.h"
#include "ops/training/training.h"

enum { RATE, STEP, FIRST_TENSOR };
enum { MOST_STATES = 2 };

typedef struct {
  float alpha, beta, epsilon;
  float norm_coefficient, norm_coefficient_post, decay_factor;
  bool nesterov;
} optimizer_params;

/* What one tensor's update reads and changes. */
typedef struct {
  ol_value *rate, *step; /* float64 scalars */
  ol_value *x, *gradient;
  ol_value *states[MOST_STATES];
} update;

typedef void update_fn(ol_builder *b, const optimizer_params *p, update *u);

static ol_value *float64_scalar(ol_builder *b, const char *name, ol_value *x) {
  ol_builder_fail(b, ol_check_single(name, &x->type));
  return ol_reshape_like(b, ol_cast(b, x, ORLOP_FLOAT64), ol_scalar(b, ORLOP_FLOAT64, 0));
}

static void expand_updates(ol_builder *b, const ol_node *node, size_t states, update_fn *formula,
                           ol_value **out) {
  const optimizer_params *p = node->params;
  size_t count = (node->input_count - FIRST_TENSOR) / (2 + states);
  if (node->input_count != FIRST_TENSOR + count * (2 + states) ||
      node->output_count != count * (1 + states)) {
    ol_builder_fail(b, ol_error(ORLOP_INVALID_MODEL,
                                "it has %zu inputs and %zu outputs, but needs R and T, and then "
                                "%zu inputs and %zu outputs for each tensor",
                                node->input_count, node->output_count, 2 + states, 1 + states));
    return;
  }
  ol_value *rate = float64_scalar(b, "R", node->in[RATE]);
  ol_value *step = float64_scalar(b, "T", node->in[STEP]);
  ol_value *const *in = node->in + FIRST_TENSOR;
  for (size_t i = 0; i < count; i++) {
    update u = {.rate = rate, .step = step, .x = in[i]};
    u.gradient = ol_add(b, ol_times(b, u.x, p->norm_coefficient), in[count + i]);
    for (size_t s = 0; s < states; s++) u.states[s] = in[(2 + s) * count + i];
    formula(b, p, &u);
    out[i] = u.x;
    for (size_t s = 0; s < states; s++) out[(1 + s) * count + i] = u.states[s];
  }
}

/* x * factor, for a float64 scalar. */
static ol_value *scaled(ol_builder *b, ol_value *x, ol_value *factor) {
  return ol_mul(b, x, ol_cast(b, factor, x->type.dtype));
}

/* 1 at step 0, and `factor` after it. */
static ol_value *after_first_step(ol_builder *b, const update *u, ol_value *factor) {
  ol_value *is_later = ol_binary(b, &ol_op_less, ol_scalar(b, ORLOP_FLOAT64, 0), u->step);
  return ol_emit(b, &ol_op_where, OL_IN(is_later, factor, ol_scalar(b, ORLOP_FLOAT64, 1)),
                 OL_NO_ATTRS);
}

static ol_value *over_root(ol_builder *b, ol_value *x, ol_value *squares, float epsilon) {
  return ol_div(b, x, ol_plus(b, ol_unary(b, &ol_op_sqrt, squares), epsilon));
}

#define OPTIMIZER(prefix, op_name)                                                          \
  const ol_op ol_op_##prefix = {                                                            \
      .name = (op_name),                                                                    \
      .domain = OL_TRAINING_DOMAIN,                                                         \
      .since = 1,                                                                           \
      .inputs = OL_INPUTS({"R", OL_FLOAT_TYPES, OL_NOT_WEIGHT}, {"T", OL_BIT(ORLOP_INT64)}, \
                          {"inputs", OL_FLOAT_TYPES, OL_VARIADIC | OL_MIXED}),              \
      .flags = OL_VARIADIC_OUTPUTS | OL_OPTIONAL_OUTPUTS,                                   \
      .params_size = sizeof(optimizer_params),                                              \
      .parse = prefix##_parse,                                                              \
      .expand = prefix##_expand,                                                            \
  }

static void momentum_parse(ol_attr_reader *reader, void *params) {
  static const char *const required[] = {"alpha", "beta", "mode", "norm_coefficient"};
  static const char *const modes[] = {"standard", "nesterov", NULL};
  for (size_t i = 0; i < OL_COUNT(required); i++) ol_attr_require(reader, required[i]);
  optimizer_params *p = params;
  p->alpha = ol_attr_float(reader, "alpha", 0);
  p->beta = ol_attr_float(reader, "beta", 0);
  p->nesterov = ol_attr_choice(reader, "mode", modes) == 1;
  p->norm_coefficient = ol_attr_float(reader, "norm_coefficient", 0);
}

static void momentum_update(ol_builder *b, const optimizer_params *p, update *u) {
  ol_value *beta = after_first_step(b, u, ol_scalar(b, ORLOP_FLOAT64, p->beta));
  ol_value *kept = ol_times(b, u->states[0], p->alpha);
  ol_value *velocity = ol_add(b, kept, scaled(b, u->gradient, beta));
  ol_value *direction =
      p->nesterov ? ol_add(b, u->gradient, ol_times(b, velocity, p->alpha)) : velocity;
  u->x = ol_sub(b, u->x, scaled(b, direction, u->rate));
  u->states[0] = velocity;
}

static void momentum_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  expand_updates(b, node, /*states=*/1, momentum_update, out);
}

OPTIMIZER(momentum, "Momentum");

static void adagrad_parse(ol_attr_reader *reader, void *params) {
  optimizer_params *p = params;
  p->decay_factor = ol_attr_float(reader, "decay_factor", 0);
  p->epsilon = ol_attr_float(reader, "epsilon", 1e-6f);
  p->norm_coefficient = ol_attr_float(reader, "norm_coefficient", 0);
}

static void adagrad_update(ol_builder *b, const optimizer_params *p, update *u) {
  ol_value *rate = ol_div(b, u->rate, ol_plus(b, ol_times(b, u->step, p->decay_factor), 1));
  ol_value *squares = ol_add(b, u->states[0], ol_mul(b, u->gradient, u->gradient));
  u->x = ol_sub(b, u->x, scaled(b, over_root(b, u->gradient, squares, p->epsilon), rate));
  u->states[0] = squares;
}

static void adagrad_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  expand_updates(b, node, /*states=*/1, adagrad_update, out);
}

OPTIMIZER(adagrad, "Adagrad");

static void adam_parse(ol_attr_reader *reader, void *params) {
  optimizer_params *p = params;
  p->alpha = ol_attr_float(reader, "alpha", 0.9f);
  p->beta = ol_attr_float(reader, "beta", 0.999f);
  p->epsilon = ol_attr_float(reader, "epsilon", 1e-6f);
  p->norm_coefficient = ol_attr_float(reader, "norm_coefficient", 0);
  p->norm_coefficient_post = ol_attr_float(reader, "norm_coefficient_post", 0);
}

static ol_value *moving_average(ol_builder *b, ol_value *average, ol_value *x, double decay) {
  return ol_add(b, ol_times(b, average, decay), ol_times(b, x, 1 - decay));
}

/* How much of such an average comes from its terms, and not from the zeros that it starts with. */
static ol_value *filled_share(ol_builder *b, ol_value *step, double decay) {
  ol_value *left = ol_binary(b, &ol_op_pow, ol_scalar(b, ORLOP_FLOAT64, decay), step);
  return ol_sub(b, ol_scalar(b, ORLOP_FLOAT64, 1), left);
}

static void adam_update(ol_builder *b, const optimizer_params *p, update *u) {
  ol_value *mean = moving_average(b, u->states[0], u->gradient, p->alpha);
  ol_value *squares = moving_average(b, u->states[1], ol_mul(b, u->gradient, u->gradient), p->beta);
  ol_value *root = ol_unary(b, &ol_op_sqrt, filled_share(b, u->step, p->beta));
  ol_value *correction = ol_div(b, root, filled_share(b, u->step, p->alpha));
  ol_value *rate = ol_mul(b, u->rate, after_first_step(b, u, correction));
  ol_value *moved = ol_sub(b, u->x, scaled(b, over_root(b, mean, squares, p->epsilon), rate));
  u->x = ol_times(b, moved, 1.0 - p->norm_coefficient_post);
  u->states[0] = mean;
  u->states[1] = squares;
}

static void adam_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  expand_updates(b, node, /*states=*/2, adam_update, out);
}

OPTIMIZER(adam, "Adam");
