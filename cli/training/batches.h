/* This rank's part of each batch of training. */
#ifndef CLI_TRAINING_BATCHES_H
#define CLI_TRAINING_BATCHES_H

#include "data/loader.h"
#include "training/job.h"

/* Loads the batches from where the job's trainer is to the end of the last epoch. */
loader *training_batches(const job *j);

#endif
