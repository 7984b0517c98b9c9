/* The loss for a whole data set, which the labels are then fitted to. */
#ifndef CLI_TRAINING_GOALS_H
#define CLI_TRAINING_GOALS_H

#include "training/objective.h"

/* Chooses a term for each target. For validation data, `like` is the training data's. */
objectives goals_choose(dataset *set, const options *given, orlop_session *session,
                        const preparation *p, const objectives *like);
void goals_release(objectives *goals);

/* Gives a table's columns a mean of 0 and a deviation of 1 over this set, by scales that go into
 * `p`. Scales that it has already are kept. */
void goals_standardize(dataset *set, const objectives *goals, preparation *p);

/* Has a table's set use the scales that `p` has by now. */
void goals_use_scales(dataset *set, const objectives *goals, const preparation *p);

/* Follows --class-weights. */
void goals_weigh_classes(objectives *goals, const dataset *set, const options *given);

/* What these samples count for in the mean that the loss is: with one term, its labels' weights,
 * and otherwise their number. */
double goals_weight_of(const objectives *goals, const dataset *set, const size_t *samples,
                       size_t count);

/* Whether a mean over some labels is not by their number. */
bool goals_weigh_unevenly(const objectives *goals);

void goals_print(const objectives *goals, const options *given);

#endif
