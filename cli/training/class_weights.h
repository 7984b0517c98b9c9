/* What each class counts for in the loss, and so each sample in a mean of losses. */
#ifndef CLI_TRAINING_CLASS_WEIGHTS_H
#define CLI_TRAINING_CLASS_WEIGHTS_H

#include "training/objective.h"

/* Follows --class-weights. */
void class_weights_choose(objectives *goals, const dataset *set, const options *given);

/* Gives validation's terms the weights of training's, by which the trainer computes their loss. */
void class_weights_copy(objectives *to, const objectives *from);

/* What these samples count for in the mean that the loss is: with one term, its labels' weights,
 * and otherwise their number. */
double weight_of_samples(const objectives *goals, const dataset *set, const size_t *samples,
                         size_t count);

/* Whether a mean over some labels is not by their number. */
bool labels_weigh_unevenly(const objectives *goals);

#endif
