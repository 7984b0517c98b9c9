#include "train/optimizer.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "kernels/optimizer.h"

static const char *const optimizer_names[] = {[OL_ADAMW] = "adamw", [OL_SGD] = "sgd"};

/* Values lie in [0, limit). A default of NAN marks an optimizer that lacks the hyperparameter. */
static const struct {
  const char *name;
  double limit;
  double defaults[OL_COUNT(optimizer_names)];
} hyperparameters[OL_HYPERPARAMETER_COUNT] = {
    [OL_RATE] = {"lr", FLT_MAX, {1e-3, 1e-3}},
    [OL_WEIGHT_DECAY] = {"weight_decay", FLT_MAX, {0.01, 0}},
    [OL_BETA1] = {"beta1", 1, {0.9, NAN}},
    [OL_BETA2] = {"beta2", 1, {0.999, NAN}},
    [OL_EPS] = {"eps", FLT_MAX, {1e-8, NAN}},
    [OL_MOMENTUM] = {"momentum", FLT_MAX, {NAN, 0}},
};

ol_status ol_choose_optimizer(ol_optimizer_settings *settings, const char *name) {
  for (size_t i = 0; i < OL_COUNT(optimizer_names); i++) {
    if (strcmp(name, optimizer_names[i]) != 0) continue;
    settings->kind = (ol_optimizer_kind)i;
    return NULL;
  }
  return ol_error(ORLOP_INVALID_ARGUMENT, "there is no optimizer '%s'; choose 'adamw' or 'sgd'",
                  name);
}

ol_status ol_set_hyperparameter(ol_optimizer_settings *settings, const char *name, double value) {
  for (size_t i = 0; i < OL_HYPERPARAMETER_COUNT; i++) {
    if (strcmp(name, hyperparameters[i].name) != 0) continue;
    if (!(value >= 0 && value < hyperparameters[i].limit)) {
      return ol_error(ORLOP_INVALID_ARGUMENT, "'%s' is %g, but must be at least 0 and %s", name,
                      value, hyperparameters[i].limit == 1 ? "below 1" : "finite");
    }
    if (i == OL_EPS && value < FLT_MIN) {
      return ol_error(ORLOP_INVALID_ARGUMENT, "'eps' is %g, so a zero gradient would give 0 / 0",
                      value);
    }
    settings->given[i] = true;
    settings->values[i] = value;
    return NULL;
  }
  return ol_error(ORLOP_INVALID_ARGUMENT, "there is no hyperparameter '%s'", name);
}

ol_status ol_optimizer_init(ol_optimizer *optimizer, const ol_optimizer_settings *settings) {
  *optimizer = (ol_optimizer){.kind = settings->kind};
  for (size_t i = 0; i < OL_HYPERPARAMETER_COUNT; i++) {
    double fallback = hyperparameters[i].defaults[settings->kind];
    if (settings->given[i] && isnan(fallback)) {
      return ol_error(ORLOP_INVALID_ARGUMENT, "the optimizer '%s' has no '%s'",
                      optimizer_names[settings->kind], hyperparameters[i].name);
    }
    optimizer->values[i] = settings->given[i] ? settings->values[i] : fallback;
  }
  return NULL;
}

void ol_optimizer_release(ol_optimizer *optimizer) {
  for (size_t i = 0; i < OL_COUNT(optimizer->state); i++) ol_buffer_release(optimizer->state[i]);
}

typedef struct {
  const ol_optimizer_kernels *kernels;
  const float *gradients;
  float *weights;
  float *state[2];
  ol_adamw_step adamw;
  ol_sgd_step sgd;
} update;

static void adamw_range(const void *context, size_t begin, size_t end, size_t thread) {
  const update *u = context;
  u->kernels->adamw(&u->adamw, end - begin, u->gradients + begin, u->weights + begin,
                    u->state[0] + begin, u->state[1] + begin);
}

static void sgd_range(const void *context, size_t begin, size_t end, size_t thread) {
  const update *u = context;
  u->kernels->sgd(&u->sgd, end - begin, u->gradients + begin, u->weights + begin,
                  u->state[0] ? u->state[0] + begin : NULL);
}

static ol_adamw_step adamw_step(const double *values, double step) {
  return (ol_adamw_step){
      .keep = (float)(1 - values[OL_RATE] * values[OL_WEIGHT_DECAY]),
      .mean_step = (float)(1 - values[OL_BETA1]),
      .square_step = (float)(1 - values[OL_BETA2]),
      .square_keep = (float)values[OL_BETA2],
      .step_size = (float)(values[OL_RATE] / (1 - pow(values[OL_BETA1], step))),
      .square_correction = (float)(1 / sqrt(1 - pow(values[OL_BETA2], step))),
      .eps = (float)values[OL_EPS],
  };
}

static size_t state_count(const ol_optimizer *optimizer) {
  if (optimizer->kind == OL_ADAMW) return 2;
  return optimizer->values[OL_MOMENTUM] != 0 ? 1 : 0;
}

ol_status ol_optimizer_step(ol_optimizer *optimizer, const ol_kernels *kernels, ol_pool *pool,
                            const ol_buffer *gradients, ol_buffer *weights) {
  update u = {kernels->optimizer, gradients->data, weights->data};
  for (size_t i = 0; i < state_count(optimizer); i++) {
    if (!optimizer->state[i]) OL_TRY(ol_buffer_create_zeroed(weights->size, &optimizer->state[i]));
    u.state[i] = optimizer->state[i]->data;
  }

  const double *values = optimizer->values;
  size_t count = weights->size / sizeof(float);
  optimizer->steps++;
  if (optimizer->kind == OL_ADAMW) {
    u.adamw = adamw_step(values, (double)optimizer->steps);
    ol_parallel_ranges(pool, count, OL_TASK_ELEMENTS, adamw_range, &u);
  } else {
    u.sgd = (ol_sgd_step){(float)values[OL_RATE], (float)values[OL_WEIGHT_DECAY],
                          (float)values[OL_MOMENTUM]};
    ol_parallel_ranges(pool, count, OL_TASK_ELEMENTS, sgd_range, &u);
  }
  return NULL;
}
