#include "training/metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/interrupts.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/results.h"
#include "data/loader.h"
#include "mpi/cluster.h"
#include "tensors/lines.h"
#include "training/class_weights.h"

/* One term's part of a batch. */
typedef struct {
  const objective *goal;
  const array *stored;
  const orlop_tensor *predictions, *labels;
  size_t first, samples;
  findings *found;
} outcome;

static mistake judge_yes_or_no(const outcome *o, size_t index) {
  double score = line_at(whole_line(o->predictions), index);
  double yes = o->goal->is_probability ? score : 1 / (1 + exp(-score));
  return (mistake){.expected = line_at(whole_line(o->labels), index) > 0.5,
                   .predicted = score > o->goal->threshold,
                   .confidence = fmax(yes, 1 - yes),
                   .badness = fabs(score - o->goal->threshold)};
}

static mistake judge_class(const outcome *o, size_t index) {
  const objective *goal = o->goal;
  line scores = line_along(o->predictions, &goal->prediction, goal->class_axis, index);
  size_t chosen = line_argmax(scores);
  mistake m = {.predicted = (double)chosen};
  m.expected =
      goal->kind == CLASS_INDICES
          ? line_at(whole_line(o->labels), index)
          : (double)line_argmax(line_along(o->labels, &goal->prediction, goal->class_axis, index));
  if (!o->found || chosen == scores.count || m.expected == m.predicted ||
      m.expected == goal->ignored)
    return m;
  m.confidence = goal->is_probability ? line_at(scores, chosen) : line_probability(scores, chosen);
  m.badness = line_at(scores, chosen) - line_at(scores, (size_t)m.expected);
  return m;
}

static void add_choices(tally *t, const outcome *o) {
  size_t per_sample = shape_count(&o->goal->prediction);
  if (objective_has_classes(o->goal)) per_sample /= objective_class_count(o->goal);
  for (size_t i = 0; i < o->samples * per_sample; i++) {
    mistake m = o->goal->kind == YES_OR_NO ? judge_yes_or_no(o, i) : judge_class(o, i);
    if (o->goal->kind == CLASS_INDICES && m.expected == o->goal->ignored) continue;
    t->cases++;
    t->correct += m.expected == m.predicted;
    if (!o->found) continue;
    findings_count(o->found, (size_t)m.expected, (size_t)m.predicted);
    m.sample = o->first + i;
    if (per_sample == 1 && m.expected != m.predicted) findings_offer(o->found, m);
  }
}

static void add_numbers(tally *t, const outcome *o) {
  const scales *s = &o->stored->normalized;
  size_t per_sample = shape_count(&o->goal->prediction);
  for (size_t sample = 0; sample < o->samples; sample++) {
    mistake worst = {o->first + sample};
    for (size_t i = 0; i < per_sample; i++) {
      double mean = s->count ? s->means[i] : 0, deviation = s->count ? s->deviations[i] : 1;
      double expected = line_at(whole_line(o->labels), sample * per_sample + i) * deviation + mean;
      double predicted =
          line_at(whole_line(o->predictions), sample * per_sample + i) * deviation + mean;
      double distance = fabs(predicted - expected);
      t->numbers++;
      t->distance += distance;
      if (distance > worst.badness)
        worst = (mistake){worst.sample, expected, predicted, 0, distance};
    }
    if (o->found && worst.badness > 0) findings_offer(o->found, worst);
  }
}

void metrics_add(metrics *totals, const objectives *goals, const dataset *set,
                 const orlop_batch *batch, orlop_tensor *const *predictions, size_t first,
                 size_t samples, findings *found) {
  for (size_t i = 0; i < goals->count; i++) {
    const objective *goal = &goals->terms[i];
    if (goal->kind == NO_LABELS || goal->kind == FOR_GRAPH) continue;
    outcome o = {goal,
                 &set->targets[i].labels,
                 predictions[i],
                 orlop_batch_labels(batch, i),
                 first,
                 samples,
                 found && i == found->term ? found : NULL};
    shape actual = shape_of_tensor(o.predictions);
    shape expected = shape_of_batch(goal->prediction, (size_t)orlop_tensor_dims(o.labels)[0]);
    if (!shape_fit(&actual, &expected)) {
      fail("'%s' is %s, but %s was expected", goal->value, describe(actual).text,
           describe(expected).text);
    }
    (goal->kind == TARGETS ? add_numbers : add_choices)(&totals->terms[i], &o);
  }
}

/* This rank takes every `stride`th batch, from batch `own` on. */
typedef struct {
  orlop_trainer *trainer;
  const dataset *set;
  const objectives *goals;
  size_t own, stride;
} pass;

static size_t first_sample(const pass *p, uint64_t number) {
  return (p->own + (size_t)number * p->stride) * p->set->batch_size;
}

static void load_batch(const void *user, uint64_t number, loaded *out) {
  const pass *p = user;
  size_t first = first_sample(p, number);
  out->count = MIN(p->set->batch_size, p->set->count - first);
  out->problem = dataset_gather_in_order(p->set, first, out->count,
                                         dataset_rows_for(p->set, out->count), out->batch);
}

static double weight_of_run(const pass *p, size_t first, size_t count) {
  size_t *samples = allocate(count, sizeof *samples);
  for (size_t i = 0; i < count; i++) samples[i] = first + i;
  double weight = weight_of_samples(p->goals, p->set, samples, count);
  free(samples);
  return weight;
}

/* The loss of a batch that is only filling, which tells what to take off again. */
static double loss_of_filling(const pass *p, size_t first, size_t rows) {
  orlop_batch *batch;
  check(orlop_batch_create(&batch));
  free(dataset_gather_in_order(p->set, first, 0, rows, batch)); /* that sample was just read */
  float loss;
  check(orlop_trainer_evaluate(p->trainer, batch, &loss, NULL));
  orlop_batch_release(batch);
  return loss;
}

/* Adds the weighted sum of the samples' losses to `loss`. */
static void evaluate(const pass *p, const loaded *next, size_t first, metrics *totals,
                     findings *found) {
  if (next->problem) fail("%s", next->problem);
  float loss;
  orlop_tensor *predictions[MOST_TARGETS + 1] = {0}; /* open_evaluator adds a term */
  check(orlop_trainer_evaluate(p->trainer, next->batch, &loss, predictions));
  metrics_add(totals, p->goals, p->set, next->batch, predictions, first, next->count, found);
  for (size_t i = 0; i < COUNT(predictions); i++) orlop_tensor_release(predictions[i]);
  double weight = weight_of_run(p, first, next->count);
  totals->weight += weight;
  totals->loss += weight * loss;
  size_t rows = dataset_rows_for(p->set, next->count);
  if (rows == next->count) return;
  double filling = (double)(rows - next->count) * weight_of_run(p, first, 1);
  totals->loss += filling * (loss - loss_of_filling(p, first, rows));
}

static double mean_loss(const metrics *sums) {
  return sums->weight > 0 ? sums->loss / sums->weight : 0;
}

metrics metrics_measure(orlop_trainer *trainer, const dataset *set, const objectives *goals,
                        const char *title, findings *found) {
  pass p = {trainer, set, goals, found ? 0 : cluster_rank(), found ? 1 : cluster_size()};
  uint64_t batches = 0;
  while (first_sample(&p, batches) < set->count) batches++;
  loader *ahead = loader_start(load_batch, &p, 0, batches, dataset_has_pictures(set));
  progress bar = progress_start(title, 0, set->count, 0);
  metrics totals = {0};
  for (uint64_t number = 0; number < batches && !is_interrupted(); number++) {
    const loaded *next = loader_next(ahead);
    evaluate(&p, next, first_sample(&p, number), &totals, found);
    progress_advance(&bar, MIN(next->count * p.stride, bar.total - bar.done), mean_loss(&totals));
  }
  loader_stop(ahead);
  if (!found) metrics_sum_over_ranks(&totals);
  totals.loss = mean_loss(&totals);
  return totals;
}

void metrics_sum_over_ranks(metrics *totals) {
  double numbers[sizeof(metrics) / sizeof(double)];
  memcpy(numbers, totals, sizeof numbers);
  cluster_sum(numbers, COUNT(numbers));
  memcpy(totals, numbers, sizeof numbers);
}

findings findings_for(const objectives *goals) {
  for (size_t i = 0; i < goals->count; i++) {
    const objective *goal = &goals->terms[i];
    if (objective_has_classes(goal)) return findings_create(i, objective_class_count(goal));
    if (goal->kind == YES_OR_NO) return findings_create(i, 2);
  }
  return findings_create(0, 0);
}

double tally_accuracy(const tally *t) {
  return t->cases > 0 ? t->correct / t->cases : NAN;
}

double tally_error(const tally *t) {
  return t->numbers > 0 ? t->distance / t->numbers : NAN;
}

double metrics_accuracy(const metrics *totals) {
  for (const tally *t = totals->terms; t < totals->terms + MOST_TARGETS; t++) {
    if (t->cases > 0) return tally_accuracy(t);
  }
  return NAN;
}

void metrics_put(const metrics *totals, const objectives *goals) {
  put_number("loss", totals->loss);
  put_number("accuracy", metrics_accuracy(totals));
  results_open_list("targets");
  for (size_t i = 0; i < goals->count; i++) {
    results_open_object(NULL);
    put_text("value", goals->terms[i].value);
    put_text("loss", goals->terms[i].loss);
    put_number("accuracy", tally_accuracy(&totals->terms[i]));
    put_number("mean_absolute_error", tally_error(&totals->terms[i]));
    results_close();
  }
  results_close();
}
