#include "data/labels.h"

#include <math.h>

#include "base/console.h"
#include "tensors/elements.h"
#include "tensors/lines.h"

/* Goes through every label. Start with a zeroed one. */
typedef struct {
  chunk part;
  size_t next; /* within that */
  double label;
} cursor;

static bool advance(const array *labels, cursor *at) {
  if (at->next == orlop_tensor_count(at->part.tensor)) {
    at->next = 0;
    if (!array_next_chunk(labels, &at->part)) return false;
  }
  at->label = line_at(whole_line(at->part.tensor), at->next++);
  return true;
}

static size_t sample_at(const array *labels, const cursor *at) {
  return (at->part.first + at->next - 1) / array_sample_size(labels);
}

bool labels_are_binary(const array *labels) {
  cursor at = {0};
  bool is_binary = is_number_type(labels->stored.dtype);
  while (is_binary && advance(labels, &at)) is_binary = at.label == 0 || at.label == 1;
  orlop_tensor_release(at.part.tensor);
  return is_binary;
}

bool labels_are_one_hot(const array *labels, const shape *sample, int axis) {
  chunk part = {0};
  bool is_one_hot = sample->dims[axis] > 1 && labels_are_binary(labels);
  while (is_one_hot && array_next_chunk(labels, &part)) {
    is_one_hot = lines_sum_to_one(part.tensor, sample, axis);
  }
  orlop_tensor_release(part.tensor);
  return is_one_hot;
}

size_t labels_class_count(const array *labels) {
  cursor at = {0};
  double largest = 0;
  bool are_indices = is_number_type(labels->stored.dtype);
  while (are_indices && advance(labels, &at)) {
    are_indices = at.label == floor(at.label) && at.label < INT32_MAX;
    largest = fmax(largest, at.label);
  }
  orlop_tensor_release(at.part.tensor);
  return are_indices ? (size_t)largest + 1 : 0;
}

void labels_check_indices(const array *labels, size_t classes, double ignored) {
  for (cursor at = {0}; advance(labels, &at);) {
    bool is_class = at.label >= 0 && at.label < (double)classes && at.label == floor(at.label);
    if (is_class || at.label == ignored) continue;
    fail("sample %zu of '%s' has the label %.15g, but the model's classes are 0 to %zu",
         sample_at(labels, &at), labels->path, at.label, classes - 1);
  }
}

void labels_check_probabilities(const array *labels) {
  for (cursor at = {0}; advance(labels, &at);) {
    if (at.label >= 0 && at.label <= 1) continue;
    fail("sample %zu of '%s' holds %g, but this loss needs labels between 0 and 1",
         sample_at(labels, &at), labels->path, at.label);
  }
}
