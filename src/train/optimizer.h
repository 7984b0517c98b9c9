/* Optimizers, with PyTorch's formulas and defaults. They work on all weights as one flat array. */
#ifndef OL_TRAIN_OPTIMIZER_H
#define OL_TRAIN_OPTIMIZER_H

#include "base/pool.h"
#include "kernels/kernels.h"
#include "tensor/buffer.h"

typedef enum { OL_ADAMW, OL_SGD } ol_optimizer_kind;

typedef enum {
  OL_RATE,
  OL_WEIGHT_DECAY,
  OL_BETA1,
  OL_BETA2,
  OL_EPS,
  OL_MOMENTUM,
  OL_HYPERPARAMETER_COUNT
} ol_hyperparameter;

/* Zeroed settings are the defaults. */
typedef struct {
  ol_optimizer_kind kind;
  bool given[OL_HYPERPARAMETER_COUNT];
  double values[OL_HYPERPARAMETER_COUNT];
} ol_optimizer_settings;

ol_status ol_choose_optimizer(ol_optimizer_settings *settings, const char *name);
ol_status ol_set_hyperparameter(ol_optimizer_settings *settings, const char *name, double value);

typedef struct {
  ol_optimizer_kind kind;
  double values[OL_HYPERPARAMETER_COUNT];
  uint64_t steps;
  ol_buffer *state[2]; /* each as long as the weights; made by the first step that needs it */
} ol_optimizer;

ol_status ol_optimizer_init(ol_optimizer *optimizer, const ol_optimizer_settings *settings);
void ol_optimizer_release(ol_optimizer *optimizer);

/* Changes nothing if it fails. */
ol_status ol_optimizer_step(ol_optimizer *optimizer, const ol_kernels *kernels, ol_pool *pool,
                            const ol_buffer *gradients, ol_buffer *weights);

#endif
