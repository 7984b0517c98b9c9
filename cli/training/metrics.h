/* Loss and accuracy over a data set, in evaluation mode. */
#ifndef CLI_METRICS_H
#define CLI_METRICS_H

#include "data/dataset.h"

typedef struct {
  double loss;           /* the mean */
  size_t cases, correct; /* choices among classes, or of yes or no; none for other labels */
} metrics;

/* Shows its progress under `title`. An interrupt cuts it short. */
metrics metrics_measure(orlop_trainer *trainer, const dataset *set, const objective *goal,
                        const char *title);

double metrics_accuracy_percent(const metrics *totals);

#endif
