#include "data/labels.h"

#include <math.h>

#include "base/console.h"
#include "tensors/lines.h"

static size_t sample_of(const array *labels, size_t index) {
  return index / (orlop_tensor_count(labels->tensor) / (size_t)labels->stored.dims[0]);
}

bool labels_are_binary(const array *labels) {
  line all = whole_line(labels->tensor);
  for (size_t i = 0; i < all.count; i++) {
    double label = line_at(all, i);
    if (label != 0 && label != 1) return false;
  }
  return true;
}

bool labels_are_one_hot(const array *labels, const shape *sample, int axis) {
  return sample->dims[axis] > 1 && labels_are_binary(labels) &&
         lines_sum_to_one(labels->tensor, sample, axis);
}

void labels_check_indices(const array *labels, size_t classes) {
  line all = whole_line(labels->tensor);
  for (size_t i = 0; i < all.count; i++) {
    double label = line_at(all, i);
    if (label >= 0 && label < (double)classes && label == floor(label)) continue;
    fail("sample %zu of '%s' has the label %.15g, but the model's classes are 0 to %zu",
         sample_of(labels, i), labels->path, label, classes - 1);
  }
}

void labels_check_probabilities(const array *labels) {
  line all = whole_line(labels->tensor);
  for (size_t i = 0; i < all.count; i++) {
    double label = line_at(all, i);
    if (label >= 0 && label <= 1) continue;
    fail("sample %zu of '%s' holds %g, but this loss needs labels between 0 and 1",
         sample_of(labels, i), labels->path, label);
  }
}
