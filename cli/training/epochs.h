/* The library's training loop, fed from the data set and reported on as it goes. */
#ifndef CLI_EPOCHS_H
#define CLI_EPOCHS_H

#include "training/checkpoints.h"

/* Trains from where the trainer is until the last epoch or update is over, its patience runs out,
 * or an interrupt comes. */
void run_epochs(job *j, checkpoints *saver);

#endif
