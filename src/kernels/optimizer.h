/* Optimizer updates, each in one pass over the weights and their state. */
#ifndef OL_KERNELS_OPTIMIZER_H
#define OL_KERNELS_OPTIMIZER_H

#include "base/common.h"

typedef struct {
  float keep;                   /* 1 - rate * decay */
  float mean_step, square_step; /* 1 - beta */
  float square_keep;            /* beta2 */
  float step_size;              /* rate / (1 - beta1^t) */
  float square_correction, eps; /* 1 / sqrt(1 - beta2^t) */
} ol_adamw_step;

typedef struct {
  float rate, decay, momentum;
} ol_sgd_step;

typedef struct ol_optimizer_kernels {
  void (*adamw)(const ol_adamw_step *step, size_t count, const float *gradients, float *weights,
                float *means, float *squares);

  /* `velocities` is NULL without momentum. */
  void (*sgd)(const ol_sgd_step *step, size_t count, const float *gradients, float *weights,
              float *velocities);
} ol_optimizer_kernels;

#endif
