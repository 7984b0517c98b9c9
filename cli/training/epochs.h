/* The library's training loop, fed from the data set and reported on as it goes. */
#ifndef CLI_EPOCHS_H
#define CLI_EPOCHS_H

#include "training/checkpoints.h"

/* Trains from where the trainer is until the last epoch is over, or an interrupt comes. */
void run_epochs(const job *j, checkpoints *saver);

#endif
