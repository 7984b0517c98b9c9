#include "training/metrics.h"

#include <stdlib.h>

#include "base/console.h"
#include "base/interrupts.h"
#include "base/progress.h"
#include "tensors/lines.h"

enum { MOST_TERMS = 2 }; /* the loss, and the idle one of open_evaluator */

static bool is_correct(const objective *goal, const orlop_tensor *predictions,
                       const orlop_tensor *labels, size_t index) {
  if (goal->kind == YES_OR_NO) {
    bool says_yes = line_at(whole_line(predictions), index) > goal->threshold;
    return says_yes == (line_at(whole_line(labels), index) > 0.5);
  }
  size_t chosen = line_argmax(line_along(predictions, &goal->prediction, goal->class_axis, index));
  if (goal->kind == CLASS_INDICES) return chosen == (size_t)line_at(whole_line(labels), index);
  return chosen == line_argmax(line_along(labels, &goal->prediction, goal->class_axis, index));
}

/* Only the first `samples` of the batch count. */
static void count_correct(metrics *totals, const objective *goal, const orlop_tensor *predictions,
                          const orlop_tensor *labels, size_t samples) {
  if (goal->kind == NO_LABELS || goal->kind == TARGETS) return;
  shape actual = shape_of_tensor(predictions);
  shape expected = shape_of_batch(goal->prediction, (size_t)orlop_tensor_dims(labels)[0]);
  if (!shape_fit(&actual, &expected)) {
    fail("'%s' is %s, but %s was expected", goal->value, describe(actual).text,
         describe(expected).text);
  }
  size_t cases = samples * shape_count(&goal->prediction);
  if (objective_has_classes(goal)) cases /= objective_class_count(goal);
  for (size_t i = 0; i < cases; i++) totals->correct += is_correct(goal, predictions, labels, i);
  totals->cases += cases;
}

/* The mean loss of a batch of `rows`: `count` samples from `first` on, and then that one again. */
static double evaluate(orlop_trainer *trainer, const dataset *set, const objective *goal,
                       size_t first, size_t count, size_t rows, metrics *totals) {
  size_t *samples = allocate(rows, sizeof *samples);
  for (size_t i = 0; i < rows; i++) samples[i] = i < count ? first + i : first;
  orlop_batch *batch;
  check(orlop_batch_create(&batch));
  dataset_gather(set, samples, rows, batch);
  free(samples);

  float loss;
  orlop_tensor *predictions[MOST_TERMS] = {0};
  check(orlop_trainer_evaluate(trainer, batch, &loss, predictions));
  count_correct(totals, goal, predictions[0], orlop_batch_labels(batch, 0), count);
  for (size_t i = 0; i < MOST_TERMS; i++) orlop_tensor_release(predictions[i]);
  orlop_batch_release(batch);
  return loss;
}

metrics metrics_measure(orlop_trainer *trainer, const dataset *set, const objective *goal,
                        const char *title) {
  metrics totals = {0};
  double loss_sum = 0;
  progress p = progress_start(title, 0, set->count, 0);
  while (p.done < p.total && !is_interrupted()) {
    size_t count = p.total - p.done < set->batch_size ? p.total - p.done : set->batch_size;
    size_t rows = set->fixed_batch ? set->batch_size : count;
    loss_sum += (double)rows * evaluate(trainer, set, goal, p.done, count, rows, &totals);
    if (rows > count) { /* a batch of nothing but filling tells what to take off again */
      loss_sum -= (double)(rows - count) * evaluate(trainer, set, goal, p.done, 0, rows, &totals);
    }
    totals.loss = loss_sum / (double)(p.done + count);
    progress_advance(&p, count, totals.loss);
  }
  return totals;
}

double metrics_accuracy_percent(const metrics *totals) {
  return 100.0 * (double)totals->correct / (double)totals->cases;
}
