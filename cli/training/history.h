/* How a run has gone so far. Its checkpoints carry it, so that a resumed run judges and reports as
 * one that never stopped. */
#ifndef CLI_TRAINING_HISTORY_H
#define CLI_TRAINING_HISTORY_H

#include "arguments/options.h"

/* Neighbouring updates. These and the checkups are all doubles, since they are stored as arrays. */
typedef struct {
  double step; /* the last */
  double loss_sum, samples, rate;
} stretch;

/* The end of an epoch, or another time to validate. What was not measured is NaN. */
typedef struct {
  double step, epochs; /* so far */
  double loss, accuracy;
  double val_loss, val_accuracy;
  double is_validated;
} checkup;

typedef struct {
  stretch *stretches; /* a few hundred at most, which grow longer with the run */
  size_t stretch_count;
  checkup *checkups;
  size_t checkup_count;
} history;

void history_release(history *h);

/* `step` is the update that the batch belongs to, from 1. */
void history_add_batch(history *h, uint64_t step, double loss, size_t samples, double rate);
checkup *history_add_checkup(history *h, uint64_t step, double epochs, double loss,
                             double accuracy);

/* NULL if there is none. */
checkup *history_last(const history *h);

/* By --monitor; the earliest of equals, and NULL if none was validated. */
const checkup *history_best(const history *h, const options *given);

/* Whether --patience validations in a row have brought no gain. */
bool history_has_stalled(const history *h, const options *given);

/* To and from the trainer's properties. */
void history_store(const history *h, orlop_trainer *trainer);
void history_restore(history *h, const orlop_trainer *trainer);

/* The best weights and statistics are a property too. */
void keep_weights_as_best(orlop_trainer *trainer);
void return_to_best_weights(orlop_trainer *trainer);

#endif
