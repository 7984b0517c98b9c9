/* The optimizer, the schedule and their hyperparameters, as a user gave them and as they apply. */
#ifndef OL_TRAIN_UPDATE_SETTINGS_H
#define OL_TRAIN_UPDATE_SETTINGS_H

#include "base/status.h"

typedef enum { OL_ADAMW, OL_ADAM, OL_SGD, OL_OPTIMIZER_COUNT } ol_optimizer_kind;
typedef enum { OL_CONSTANT, OL_LINEAR, OL_COSINE, OL_STEP, OL_SCHEDULE_COUNT } ol_schedule_kind;

/* The first is PyTorch's. The others are those of ONNX Runtime's adam_mode 1, which add epsilon to
 * the uncorrected deviation and decay the weights after the step. */
typedef enum { OL_ADAM_CORRECTS_MOMENTS, OL_ADAM_CORRECTS_RATE, OL_ADAM_UNCORRECTED } ol_adam_form;

extern const char *const ol_optimizer_names[OL_OPTIMIZER_COUNT];
extern const char *const ol_schedule_names[OL_SCHEDULE_COUNT];

typedef enum {
  /* These may differ from weight to weight. */
  OL_RATE,
  OL_RATE_SCALE,
  OL_WEIGHT_DECAY,
  OL_BETA1,
  OL_BETA2,
  OL_EPS,
  OL_MOMENTUM,
  OL_NESTEROV,

  OL_WARMUP_STEPS,
  OL_TOTAL_STEPS, /* 0 until it is known */
  OL_STEP_SIZE,
  OL_GAMMA,

  OL_CLIP_NORM,
  OL_ACCUMULATION,
  OL_HYPERPARAMETER_COUNT
} ol_hyperparameter;

#define OL_GROUP_HYPERPARAMETER_COUNT OL_WARMUP_STEPS

/* Zeroed settings are the defaults. */
typedef struct {
  ol_optimizer_kind optimizer;
  ol_adam_form adam_form;
  ol_schedule_kind schedule;
  bool given[OL_HYPERPARAMETER_COUNT];
  double values[OL_HYPERPARAMETER_COUNT];
} ol_settings;

/* The place of `name` among `choices`, or an error that lists them. `what` is as in "optimizer". */
ol_status ol_choose(const char *what, const char *const *choices, size_t count, const char *name,
                    size_t *index);

const char *ol_hyperparameter_name(ol_hyperparameter which);
ol_status ol_find_hyperparameter(const char *name, ol_hyperparameter *which);
ol_status ol_check_hyperparameter(ol_hyperparameter which, double value);

/* Whether the chosen optimizer and schedule have such a hyperparameter. */
bool ol_applies(const ol_settings *settings, ol_hyperparameter which);
ol_status ol_check_applies(const ol_settings *settings, ol_hyperparameter which);

/* Checks what was given, and fills in the defaults of the rest. */
ol_status ol_complete_settings(ol_settings *settings);

/* What the schedule multiplies the rate by, after `step` updates. */
double ol_schedule_factor(const ol_settings *settings, uint64_t step);

#endif
