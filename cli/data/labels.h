/* What a file of labels holds: enough to choose a loss, and to refuse a bad label early. */
#ifndef CLI_LABELS_H
#define CLI_LABELS_H

#include "data/array.h"

bool labels_are_binary(const array *labels);

/* Whether they are one-hot along `axis` of `sample`, a shape that each sample's labels fit. */
bool labels_are_one_hot(const array *labels, const shape *sample, int axis);

/* Each fails on the first label that is out of range. */
void labels_check_indices(const array *labels, size_t classes);
void labels_check_probabilities(const array *labels);

#endif
