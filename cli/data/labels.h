/* What a file of labels holds: enough to choose a loss, and to refuse a bad label early. */
#ifndef CLI_LABELS_H
#define CLI_LABELS_H

#include "data/array.h"

bool labels_are_binary(const array *labels);

/* Whether they are one-hot along `axis` of `sample`, a shape that each sample's labels fit. */
bool labels_are_one_hot(const array *labels, const shape *sample, int axis);

/* One more than the largest, or 0 unless all are whole numbers. */
size_t labels_class_count(const array *labels);

/* Each fails on the first label that is out of range. `ignored` may be NaN. */
void labels_check_indices(const array *labels, size_t classes, double ignored);
void labels_check_probabilities(const array *labels);

#endif
