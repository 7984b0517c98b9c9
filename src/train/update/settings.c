#include "train/update/settings.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

const char *const ol_optimizer_names[] = {
    [OL_ADAMW] = "adamw", [OL_ADAM] = "adam", [OL_SGD] = "sgd"};

const char *const ol_schedule_names[] = {
    [OL_CONSTANT] = "constant", [OL_LINEAR] = "linear", [OL_COSINE] = "cosine", [OL_STEP] = "step"};

typedef enum { NOT_NEGATIVE, POSITIVE, FRACTION, SWITCH, WHOLE, COUNT } range_kind;

#define ADAMS (OL_BIT(OL_ADAMW) | OL_BIT(OL_ADAM))

static const struct {
  const char *name;
  range_kind range;
  double fallback;
  uint64_t optimizers, schedules; /* that have it; 0 for all */
} hyperparameters[OL_HYPERPARAMETER_COUNT] = {
    [OL_RATE] = {"lr", NOT_NEGATIVE, 1e-3},
    [OL_RATE_SCALE] = {"lr_scale", NOT_NEGATIVE, 1},
    [OL_WEIGHT_DECAY] = {"weight_decay", NOT_NEGATIVE, 0},
    [OL_BETA1] = {"beta1", FRACTION, 0.9, ADAMS},
    [OL_BETA2] = {"beta2", FRACTION, 0.999, ADAMS},
    [OL_EPS] = {"eps", POSITIVE, 1e-8, ADAMS},
    [OL_MOMENTUM] = {"momentum", NOT_NEGATIVE, 0, OL_BIT(OL_SGD)},
    [OL_NESTEROV] = {"nesterov", SWITCH, 0, OL_BIT(OL_SGD)},
    [OL_WARMUP_STEPS] = {"warmup_steps", WHOLE, 0},
    [OL_TOTAL_STEPS] = {"total_steps", COUNT, 0,
                        .schedules = OL_BIT(OL_LINEAR) | OL_BIT(OL_COSINE)},
    [OL_STEP_SIZE] = {"step_size", COUNT, 0, .schedules = OL_BIT(OL_STEP)},
    [OL_GAMMA] = {"gamma", NOT_NEGATIVE, 0.1, .schedules = OL_BIT(OL_STEP)},
    [OL_CLIP_NORM] = {"clip_norm", NOT_NEGATIVE, 0},
    [OL_ACCUMULATION] = {"accumulation", COUNT, 1},
};

#define ADAMW_WEIGHT_DECAY 0.01

ol_status ol_choose(const char *what, const char *const *choices, size_t count, const char *name,
                    size_t *index) {
  for (*index = 0; *index < count; ++*index) {
    if (strcmp(name, choices[*index]) == 0) return NULL;
  }
  *index = 0;
  ol_text text = {0};
  ol_text_add(&text, "there is no %s '%s'; choose", what, name);
  for (size_t i = 0; i < count; i++) {
    const char *separator = i + 1 == count ? " or" : ",";
    ol_text_add(&text, "%s '%s'", i ? separator : "", choices[i]);
  }
  return ol_text_to_error(&text, ORLOP_INVALID_ARGUMENT);
}

const char *ol_hyperparameter_name(ol_hyperparameter which) {
  return hyperparameters[which].name;
}

ol_status ol_find_hyperparameter(const char *name, ol_hyperparameter *which) {
  const char *names[OL_HYPERPARAMETER_COUNT];
  for (size_t i = 0; i < OL_COUNT(names); i++) names[i] = hyperparameters[i].name;
  size_t index;
  ol_status status = ol_choose("hyperparameter", names, OL_COUNT(names), name, &index);
  *which = (ol_hyperparameter)index;
  return status;
}

/* NULL if the value is in range. */
static const char *unmet_demand(range_kind range, double value) {
  bool is_whole = value == floor(value) && value < 0x1p53;
  switch (range) {
    case NOT_NEGATIVE:
      return value >= 0 && value < FLT_MAX ? NULL : "at least 0 and finite";
    case POSITIVE:
      return value >= FLT_MIN && value < FLT_MAX ? NULL : "above 0 and finite";
    case FRACTION:
      return value >= 0 && value < 1 ? NULL : "at least 0 and below 1";
    case SWITCH:
      return value == 0 || value == 1 ? NULL : "0 or 1";
    case WHOLE:
      return is_whole && value >= 0 ? NULL : "a whole number, at least 0";
    default:
      return is_whole && value >= 1 ? NULL : "a whole number, at least 1";
  }
}

ol_status ol_check_hyperparameter(ol_hyperparameter which, double value) {
  const char *demand = unmet_demand(hyperparameters[which].range, value);
  if (!demand) return NULL;
  return ol_error(ORLOP_INVALID_ARGUMENT, "'%s' is %g, but must be %s", hyperparameters[which].name,
                  value, demand);
}

static bool is_among(unsigned kind, uint64_t kinds) {
  return !kinds || (kinds & OL_BIT(kind));
}

bool ol_applies(const ol_settings *settings, ol_hyperparameter which) {
  return is_among(settings->optimizer, hyperparameters[which].optimizers) &&
         is_among(settings->schedule, hyperparameters[which].schedules);
}

ol_status ol_check_applies(const ol_settings *settings, ol_hyperparameter which) {
  if (!is_among(settings->optimizer, hyperparameters[which].optimizers)) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "the optimizer '%s' has no '%s'",
                    ol_optimizer_names[settings->optimizer], hyperparameters[which].name);
  }
  if (!is_among(settings->schedule, hyperparameters[which].schedules)) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "the schedule '%s' has no '%s'",
                    ol_schedule_names[settings->schedule], hyperparameters[which].name);
  }
  return NULL;
}

ol_status ol_complete_settings(ol_settings *settings) {
  for (ol_hyperparameter i = 0; i < OL_HYPERPARAMETER_COUNT; i++) {
    if (settings->given[i]) {
      OL_TRY(ol_check_applies(settings, i));
    } else {
      bool decays = i == OL_WEIGHT_DECAY && settings->optimizer == OL_ADAMW;
      settings->values[i] = decays ? ADAMW_WEIGHT_DECAY : hyperparameters[i].fallback;
    }
  }
  if (settings->schedule == OL_STEP && !settings->given[OL_STEP_SIZE])
    return ol_error(ORLOP_INVALID_ARGUMENT, "the schedule 'step' needs 'step_size'");
  return NULL;
}

double ol_schedule_factor(const ol_settings *settings, uint64_t step) {
  const double *values = settings->values;
  double since_warmup = (double)step - values[OL_WARMUP_STEPS];
  if (since_warmup < 0) return (double)step / values[OL_WARMUP_STEPS];
  double done = fmin(1, since_warmup / fmax(1, values[OL_TOTAL_STEPS] - values[OL_WARMUP_STEPS]));
  switch (settings->schedule) {
    case OL_LINEAR:
      return 1 - done;
    case OL_COSINE:
      return (1 + cos(M_PI * done)) / 2;
    case OL_STEP:
      return pow(values[OL_GAMMA], floor(since_warmup / values[OL_STEP_SIZE]));
    default:
      return 1;
  }
}
