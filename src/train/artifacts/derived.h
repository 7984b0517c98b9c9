/* For a training graph that is forward only, and whose gradients the trainer derives. */
#ifndef OL_TRAIN_ARTIFACTS_DERIVED_H
#define OL_TRAIN_ARTIFACTS_DERIVED_H

#include "train/trainer.h"

/* Fails unless the loss has a gradient by each weight, before any data is given. */
ol_status ol_check_derivable(const ol_trainer *t);

#endif
