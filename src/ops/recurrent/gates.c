#include "ops/recurrent/gates.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "kernels/binary.h"
#include "kernels/bounds.h"
#include "kernels/unary.h"

enum {
  SIGMOID,
  TANH,
  RELU,
  AFFINE,
  LEAKY_RELU,
  THRESHOLDED_RELU,
  SCALED_TANH,
  HARD_SIGMOID,
  ELU,
  SOFTSIGN,
  SOFTPLUS,
  KIND_COUNT
};

const ol_gate_function ol_gate_sigmoid = {SIGMOID}, ol_gate_tanh = {TANH};

static const struct {
  const char *name;
  int parameters; /* none, alpha, or alpha and beta */
  float alpha, beta;
} kinds[KIND_COUNT] = {
    [SIGMOID] = {"Sigmoid"},
    [TANH] = {"Tanh"},
    [RELU] = {"Relu"},
    [AFFINE] = {"Affine", 2, 1, 0},
    [LEAKY_RELU] = {"LeakyRelu", 1, 0.01f},
    [THRESHOLDED_RELU] = {"ThresholdedRelu", 1, 1},
    [SCALED_TANH] = {"ScaledTanh", 2, 1, 1},
    [HARD_SIGMOID] = {"HardSigmoid", 2, 0.2f, 0.5f},
    [ELU] = {"Elu", 1, 1},
    [SOFTSIGN] = {"Softsign"},
    [SOFTPLUS] = {"Softplus"},
};

static int find_kind(ol_attr_reader *reader, ol_string name) {
  for (int kind = 0; kind < KIND_COUNT; kind++) {
    const char *known = kinds[kind].name;
    if (strlen(known) == name.size && strncasecmp(known, name.data, name.size) == 0) return kind;
  }
  ol_attr_reject(reader, "'activations' holds the unknown function '%.*s'",
                 (int)OL_MIN(name.size, 64), name.size ? (const char *)name.data : "");
  return SIGMOID;
}

/* Each function that has a parameter takes the next of its list, for as long as that lasts. */
static float next_parameter(const ol_attr *list, size_t *used, float fallback) {
  return list && *used < list->count ? list->floats[(*used)++] : fallback;
}

void ol_attr_gate_functions(ol_attr_reader *reader, size_t count, ol_gate_function *functions) {
  const ol_attr *names = ol_attr_get(reader, "activations", OL_ATTR_STRINGS);
  const ol_attr *alphas = ol_attr_get(reader, "activation_alpha", OL_ATTR_FLOATS);
  const ol_attr *betas = ol_attr_get(reader, "activation_beta", OL_ATTR_FLOATS);
  if (!names || names->count < count) {
    ol_attr_reject(reader, "'activations' must name %zu functions", count);
    return;
  }
  size_t alphas_used = 0;
  size_t betas_used = 0;
  for (size_t i = 0; i < count; i++) {
    ol_gate_function *f = &functions[i];
    f->kind = find_kind(reader, names->strings[i]);
    int parameters = kinds[f->kind].parameters;
    if (parameters > 0) f->alpha = next_parameter(alphas, &alphas_used, kinds[f->kind].alpha);
    if (parameters > 1) f->beta = next_parameter(betas, &betas_used, kinds[f->kind].beta);
  }
}

static double evaluate(const ol_gate_function *f, double x) {
  double affine = f->alpha * x + f->beta;
  switch (f->kind) {
    case SIGMOID:
      return 1 / (1 + exp(-x));
    case TANH:
      return tanh(x);
    case RELU:
      return x < 0 ? 0 : x;
    case AFFINE:
      return affine;
    case LEAKY_RELU:
      return x < 0 ? f->alpha * x : x;
    case THRESHOLDED_RELU:
      return x <= f->alpha ? 0 : x;
    case SCALED_TANH:
      return f->alpha * tanh(f->beta * x);
    case HARD_SIGMOID:
      return affine < 0 ? 0 : OL_MIN(1, affine);
    case ELU:
      return x < 0 ? f->alpha * expm1(x) : x;
    case SOFTSIGN:
      return x / (1 + fabs(x));
    default:
      return OL_MAX(x, 0) + log1p(exp(-fabs(x)));
  }
}

void ol_apply_gate_function(const ol_gate_function *function, const ol_kernels *kernels,
                            orlop_dtype dtype, size_t n, const void *x, void *y) {
  if (dtype == ORLOP_FLOAT64) {
    for (size_t i = 0; i < n; i++) ((double *)y)[i] = evaluate(function, ((const double *)x)[i]);
  } else if (function->kind == SIGMOID) {
    kernels->unary->sigmoid(n, x, y);
  } else if (function->kind == TANH) {
    kernels->unary->tanh(n, x, y);
  } else if (function->kind == RELU) {
    kernels->binary->clamp(n, &x, y, &(ol_bounds){0, INFINITY});
  } else {
    for (size_t i = 0; i < n; i++) {
      ((float *)y)[i] = (float)evaluate(function, ((const float *)x)[i]);
    }
  }
}

static double slope(const ol_gate_function *f, double x, double y) {
  switch (f->kind) {
    case SIGMOID:
      return y * (1 - y);
    case TANH:
      return 1 - y * y;
    case RELU:
      return x > 0;
    case AFFINE:
      return f->alpha;
    case LEAKY_RELU:
      return x > 0 ? 1 : f->alpha;
    case THRESHOLDED_RELU:
      return x > f->alpha;
    case SCALED_TANH: {
      double unscaled = tanh(f->beta * x);
      return (1 - unscaled * unscaled) * f->alpha * f->beta;
    }
    case HARD_SIGMOID:
      return y > 0 && y < 1 ? f->alpha : 0;
    case ELU:
      return x > 0 ? 1 : y + f->alpha;
    case SOFTSIGN:
      return 1 / ((1 + fabs(x)) * (1 + fabs(x)));
    default:
      return 1 / (1 + exp(-x));
  }
}

static void grad_of_doubles(const ol_gate_function *f, float clip, size_t n, const double *x,
                            const double *y, double *gradient) {
  for (size_t i = 0; i < n; i++) {
    gradient[i] = fabs(x[i]) > clip ? 0 : gradient[i] * slope(f, x[i], y[i]);
  }
}

/* The usual functions have loops of their own, which the compiler vectorizes. */
static void grad_of_floats(const ol_gate_function *f, float clip, size_t n, const float *x,
                           const float *y, float *gradient) {
  if (f->kind == SIGMOID) {
    for (size_t i = 0; i < n; i++) gradient[i] *= y[i] * (1 - y[i]);
  } else if (f->kind == TANH) {
    for (size_t i = 0; i < n; i++) gradient[i] *= 1 - y[i] * y[i];
  } else {
    for (size_t i = 0; i < n; i++) gradient[i] *= (float)slope(f, x[i], y[i]);
  }
  if (clip == INFINITY) return;
  for (size_t i = 0; i < n; i++) gradient[i] = fabsf(x[i]) > clip ? 0 : gradient[i];
}

void ol_gate_function_grad(const ol_gate_function *function, float clip, orlop_dtype dtype,
                           size_t n, const void *x, const void *y, void *gradient) {
  if (dtype == ORLOP_FLOAT64) {
    grad_of_doubles(function, clip, n, x, y, gradient);
  } else {
    grad_of_floats(function, clip, n, x, y, gradient);
  }
}
