/* Loss, accuracy and error over a data set, in evaluation mode. */
#ifndef CLI_TRAINING_METRICS_H
#define CLI_TRAINING_METRICS_H

#include "training/findings.h"
#include "training/objective.h"

/* Sums for one term of the loss. They are all doubles, so that ranks can add them up as one array.
 */
typedef struct {
  double cases, correct;    /* choices among classes, or of yes or no */
  double numbers, distance; /* predicted numbers, and how far off they are in their own units */
} tally;

typedef struct {
  double loss, weight; /* the mean, and what the labels count for in all */
  tally terms[MOST_TARGETS];
} metrics;

/* Adds the first `samples` of a batch, which start at sample `first` of the set. `found` may be
 * NULL. */
void metrics_add(metrics *totals, const objectives *goals, const dataset *set,
                 const orlop_batch *batch, orlop_tensor *const *predictions, size_t first,
                 size_t samples, findings *found);

/* Shows its progress under `title`. An interrupt cuts it short. The ranks share the work, unless
 * there are findings to make. */
metrics metrics_measure(orlop_trainer *trainer, const dataset *set, const objectives *goals,
                        const char *title, findings *found);

void metrics_sum_over_ranks(metrics *totals);

/* Findings for the first term that has classes, or else for the first. */
findings findings_for(const objectives *goals);

/* A share, or NaN if the term has no classes. */
double tally_accuracy(const tally *t);

/* The mean absolute error, or NaN if it has no numbers. */
double tally_error(const tally *t);

/* The accuracy of the first term that has one, or NaN. */
double metrics_accuracy(const metrics *totals);

/* For --json. */
void metrics_put(const metrics *totals, const objectives *goals);

#endif
