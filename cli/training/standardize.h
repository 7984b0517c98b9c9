/* Standardizing a table's columns, and the numbers that it has to predict. */
#ifndef CLI_TRAINING_STANDARDIZE_H
#define CLI_TRAINING_STANDARDIZE_H

#include "training/objective.h"

/* Gives a table's columns a mean of 0 and a deviation of 1 over this set, by scales that go into
 * `p`. Scales that it has already are kept. */
void standardize_choose_scales(dataset *set, const objectives *goals, preparation *p);

/* Has a table's set use the scales that `p` has by now. */
void standardize_use_scales(dataset *set, const objectives *goals, const preparation *p);

#endif
