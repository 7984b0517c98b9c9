/* Loss and accuracy over a data set. They are computed here, from the predictions, so that a model
 * can be evaluated even if it cannot be trained. */
#ifndef CLI_METRICS_H
#define CLI_METRICS_H

#include "dataset.h"

/* Start from zero. A case is one choice among classes, or one element of a target. */
typedef struct {
  double loss_sum;
  size_t cases;
  size_t correct;
} metrics;

void metrics_add(metrics *totals, const objective *goal, const batch *b,
                 const orlop_tensor *predictions);

double metrics_loss(const metrics *totals);
double metrics_accuracy_percent(const metrics *totals);

#endif
