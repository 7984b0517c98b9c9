/* The loss for a whole data set, which the labels are then fitted to. */
#ifndef CLI_TRAINING_GOALS_H
#define CLI_TRAINING_GOALS_H

#include "training/objective.h"

/* Chooses a term for each target. For validation data, `like` is the training data's. */
objectives goals_choose(dataset *set, const options *given, orlop_session *session,
                        const preparation *p, const objectives *like);
void goals_release(objectives *goals);

void goals_print(const objectives *goals, const options *given);

#endif
