/* What --log-dir writes. Without it, and on all ranks but the leader, these do nothing. */
#ifndef CLI_TRAINING_LOGBOOK_H
#define CLI_TRAINING_LOGBOOK_H

#include "training/history.h"

typedef struct {
  orlop_metrics *files;
  uint64_t period;
  double loss_sum, samples; /* since the last record */
} logbook;

logbook logbook_open(const options *given);
void logbook_close(logbook *log);

/* `step` is the update that the batch has ended, or 0 if it has ended none. */
void logbook_add_batch(logbook *log, uint64_t step, double loss, size_t samples, double rate);

/* Leaves out an accuracy that is NaN. */
void logbook_add(logbook *log, const char *series, const checkup *at, double loss, double accuracy);

#endif
