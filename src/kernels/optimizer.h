/* Optimizer updates, each in one pass over the weights and their state. */
#ifndef OL_KERNELS_OPTIMIZER_H
#define OL_KERNELS_OPTIMIZER_H

#include "base/common.h"

typedef struct {
  float gradient_scale;
  float decay;                  /* Adam's, which is added to the gradient */
  float keep;                   /* AdamW's: 1 - rate * decay */
  float mean_step, square_step; /* 1 - beta */
  float square_keep;            /* beta2 */
  float step_size;              /* rate / (1 - beta1^t) */
  float square_correction, eps; /* 1 / sqrt(1 - beta2^t) */
} ol_adam_step;

typedef struct {
  float gradient_scale;
  float rate, decay, momentum;
  bool nesterov;
} ol_sgd_step;

typedef struct ol_optimizer_kernels {
  void (*adam)(const ol_adam_step *step, size_t count, const float *gradients, float *weights,
               float *means, float *squares);

  /* `velocities` is NULL without momentum. */
  void (*sgd)(const ol_sgd_step *step, size_t count, const float *gradients, float *weights,
              float *velocities);

  float (*sum_of_squares)(size_t count, const float *x);
  void (*accumulate)(size_t count, const float *terms, float *sums);
} ol_optimizer_kernels;

#endif
