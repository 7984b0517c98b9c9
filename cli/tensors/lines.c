#include "tensors/lines.h"

#include <math.h>

#include "tensors/elements.h"

#define SUM_TOLERANCE 0.01

line whole_line(const orlop_tensor *tensor) {
  return (line){tensor, .stride = 1, .count = orlop_tensor_count(tensor)};
}

line line_along(const orlop_tensor *batch, const shape *sample, int axis, size_t index) {
  line found = {batch, .stride = 1, .count = (size_t)sample->dims[axis]};
  for (int later = axis + 1; later < sample->rank; later++) {
    found.stride *= (size_t)sample->dims[later];
  }
  found.first = index / found.stride * found.stride * found.count + index % found.stride;
  return found;
}

double line_at(line values, size_t index) {
  return read_element(orlop_tensor_dtype(values.tensor), orlop_tensor_data(values.tensor),
                      values.first + index * values.stride);
}

size_t line_argmax(line values) {
  size_t best = 0;
  double largest = -INFINITY;
  for (size_t i = 0; i < values.count; i++) {
    double value = line_at(values, i);
    if (isnan(value)) return values.count;
    if (value <= largest) continue;
    best = i;
    largest = value;
  }
  return best;
}

double line_probability(line scores, size_t index) {
  double own = line_at(scores, index), sum = 0;
  for (size_t i = 0; i < scores.count; i++) sum += exp(line_at(scores, i) - own);
  return 1 / sum;
}

bool lines_sum_to_one(const orlop_tensor *batch, const shape *sample, int axis) {
  size_t lines = orlop_tensor_count(batch) / (size_t)sample->dims[axis];
  for (size_t index = 0; index < lines; index++) {
    line values = line_along(batch, sample, axis, index);
    double sum = 0;
    for (size_t i = 0; i < values.count; i++) sum += line_at(values, i);
    if (!(fabs(sum - 1) <= SUM_TOLERANCE)) return false;
  }
  return true;
}
