/* Optimizers, with PyTorch's formulas. They work on stretches of a store's flat buffer. */
#ifndef OL_TRAIN_UPDATE_OPTIMIZER_H
#define OL_TRAIN_UPDATE_OPTIMIZER_H

#include "train/options.h"
#include "train/update/arithmetic.h"

/* Neighbouring weights with the same hyperparameters. */
typedef struct {
  size_t first, end; /* among the weights */
  bool has_own_rate;
  double values[OL_GROUP_HYPERPARAMETER_COUNT];
} ol_group;

typedef struct {
  ol_arena arena;
  ol_settings settings;
  OL_LIST(ol_group) groups;
  uint64_t steps;

  /* SGD's velocities, or Adam's means and squares. They are empty until ol_optimizer_prepare. */
  ol_store state[2];
  size_t state_count;
} ol_optimizer;

/* Release the optimizer even if this fails. */
ol_status ol_optimizer_init(ol_optimizer *optimizer, const orlop_trainer_options *options,
                            const ol_value_list *parameters);
void ol_optimizer_release(ol_optimizer *optimizer);

/* Makes the state, as zeros, unless it exists, and puts it where the engine works. */
ol_status ol_optimizer_prepare(ol_optimizer *optimizer, const ol_value_list *parameters,
                               const ol_engine *engine);

/* What clipping multiplies gradients of this norm by. */
double ol_clip_factor(const ol_optimizer *optimizer, double norm);

/* For a prepared optimizer. The gradients count as if multiplied by `scale`. It fails only if a
 * device does. */
ol_status ol_optimizer_step(ol_optimizer *optimizer, const ol_engine *engine,
                            const ol_store *gradients, double scale, ol_store *weights);

#endif
