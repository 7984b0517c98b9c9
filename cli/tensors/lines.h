/* Evenly spaced elements of a tensor, such as one pixel's score for each class. */
#ifndef CLI_LINES_H
#define CLI_LINES_H

#include "tensors/shape.h"

typedef struct {
  const orlop_tensor *tensor;
  size_t first, stride, count;
} line;

line whole_line(const orlop_tensor *tensor);

/* Line number `index` along `axis` of the samples, which have the shape `sample`. */
line line_along(const orlop_tensor *batch, const shape *sample, int axis, size_t index);

double line_at(line values, size_t index);

/* Where the largest element is; `count` if there is a NaN. */
size_t line_argmax(line values);

/* The softmax of the line, at one place. */
double line_probability(line scores, size_t index);

/* Whether all lines along the axis do, as nearly as half-precision floats can. */
bool lines_sum_to_one(const orlop_tensor *batch, const shape *sample, int axis);

#endif
