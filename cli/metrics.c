#include "metrics.h"

#include <math.h>

#include "console.h"
#include "elements.h"

/* Evenly spaced elements of a tensor, such as one case's score for each class. */
typedef struct {
  const orlop_tensor *tensor;
  size_t first, stride, count;
} line;

static double element(const orlop_tensor *tensor, size_t index) {
  return read_element(orlop_tensor_dtype(tensor), orlop_tensor_data(tensor), index);
}

static double at(line values, size_t index) {
  return element(values.tensor, values.first + index * values.stride);
}

static size_t argmax(line values) {
  size_t best = 0;
  for (size_t i = 1; i < values.count; i++) {
    if (at(values, i) > at(values, best)) best = i;
  }
  return best;
}

static double log_sum_exp(line scores, double largest) {
  double sum = 0;
  for (size_t i = 0; i < scores.count; i++) sum += exp(at(scores, i) - largest);
  return largest + log(sum);
}

static void add_choice(metrics *totals, label_kind kind, line scores, const orlop_tensor *labels,
                       size_t index) {
  size_t chosen = argmax(scores);
  double normalizer = log_sum_exp(scores, at(scores, chosen));
  size_t right;
  if (kind == CLASS_INDICES) {
    right = (size_t)element(labels, index);
    totals->loss_sum += normalizer - at(scores, right);
  } else {
    line weights = scores;
    weights.tensor = labels;
    right = argmax(weights);
    for (size_t i = 0; i < scores.count; i++) {
      if (at(weights, i) != 0) totals->loss_sum += at(weights, i) * (normalizer - at(scores, i));
    }
  }
  totals->correct += chosen == right && !isnan(normalizer);
  totals->cases++;
}

void metrics_add(metrics *totals, const objective *goal, const batch *b,
                 const orlop_tensor *predictions) {
  const shape *sample = &goal->prediction;
  shape actual = shape_of_tensor(predictions);
  shape expected = shape_of_batch(*sample, (size_t)orlop_tensor_dims(b->labels)[0]);
  if (!shape_fit(&actual, &expected)) {
    fail("'%s' is %s, but %s was expected", goal->value, describe(actual).text,
         describe(expected).text);
  }
  size_t elements = b->count * shape_count(sample);
  if (goal->kind == TARGETS) {
    for (size_t i = 0; i < elements; i++) {
      double error = element(predictions, i) - element(b->labels, i);
      totals->loss_sum += error * error;
    }
    totals->cases += elements;
    return;
  }

  line scores = {predictions, .stride = 1, .count = (size_t)sample->dims[goal->class_axis]};
  for (int axis = goal->class_axis + 1; axis < sample->rank; axis++) {
    scores.stride *= (size_t)sample->dims[axis];
  }
  for (size_t i = 0; i < elements / scores.count; i++) {
    scores.first = i / scores.stride * scores.stride * scores.count + i % scores.stride;
    add_choice(totals, goal->kind, scores, b->labels, i);
  }
}

double metrics_loss(const metrics *totals) {
  return totals->loss_sum / (double)totals->cases;
}

double metrics_accuracy_percent(const metrics *totals) {
  return 100.0 * (double)totals->correct / (double)totals->cases;
}
