/* The loop: epochs of shuffled batches, with evaluations and callbacks in between. All that it
 * needs to go on is in the trainer, so it can stop, or be saved, after any batch. */
#include <math.h>

#include "base/memory.h"
#include "base/random.h"
#include "ops/common.h"
#include "train/artifacts/artifacts.h"

/* Place `index` of a random order of [0, count), with no table: a Feistel network permutes the next
 * power of four, and is applied again until the result is in range. */
static uint64_t shuffled(uint64_t stream, uint64_t count, uint64_t index) {
  const uint64_t rounds = 12;
  int half_bits = 2;
  while (half_bits < 32 && (count - 1) >> (2 * half_bits)) half_bits++;
  uint64_t mask = OL_BIT(half_bits) - 1;
  do {
    uint64_t left = index >> half_bits;
    uint64_t right = index & mask;
    for (uint64_t round = 0; round < rounds; round++) {
      uint64_t mixed = (left + ol_random_bits(stream + round, right)) & mask;
      left = right;
      right = mixed;
    }
    index = left << half_bits | right;
  } while (index >= count);
  return index;
}

void ol_shuffled_samples(const ol_trainer *t, uint64_t total, uint64_t epoch, uint64_t offset,
                         uint64_t *samples, size_t count) {
  uint64_t stream = ol_random_bits(~t->seed, epoch);
  for (size_t i = 0; i < count; i++) samples[i] = shuffled(stream, total, offset + i);
}

typedef struct {
  uint64_t samples;
  double loss_sum;
} tally;

typedef struct {
  ol_trainer *t;
  const orlop_fit *fit;
  uint64_t *samples;
  ol_tensor **predictions; /* NULL unless a callback wants them */
  ol_batch batch;
  tally period;
  bool stops;
} loop;

static orlop_progress progress_of(const loop *l, tally about, bool is_evaluation) {
  const ol_trainer *t = l->t;
  double loss = about.samples ? about.loss_sum / (double)about.samples : NAN;
  return (orlop_progress){
      t->optimizer.steps, t->position.epoch, t->position.offset, about.samples, loss,
      ol_trainer_rate(t), is_evaluation};
}

static void report(loop *l, orlop_progress_fn *callback, void *user, tally about,
                   bool is_evaluation) {
  if (!callback || l->stops) return;
  orlop_progress progress = progress_of(l, about, is_evaluation);
  l->stops = callback(user, &progress) == ORLOP_STOP;
}

static void report_batch(loop *l, tally batch, bool is_evaluation) {
  if (!l->predictions) return;
  const orlop_fit *fit = l->fit;
  orlop_progress progress = progress_of(l, batch, is_evaluation);
  l->stops = fit->after_forward(fit->after_forward_user, &progress, &l->batch, l->predictions) ==
             ORLOP_STOP;
  ol_tensors_release(l->predictions, l->t->objective.terms.count);
}

static size_t evaluation_batch_size(const orlop_fit *fit) {
  return fit->evaluation_batch_size ? fit->evaluation_batch_size : fit->batch_size;
}

/* Asks for the batch that starts at `offset`, and returns how many samples it has: 0 for none. */
static uint64_t fetch(loop *l, bool is_evaluation, uint64_t offset) {
  const orlop_fit *fit = l->fit;
  uint64_t total = is_evaluation ? fit->evaluation_samples : fit->training_samples;
  size_t size = is_evaluation ? evaluation_batch_size(fit) : fit->batch_size;
  size_t count = total ? (size_t)OL_MIN(size, total - OL_MIN(offset, total)) : size;
  if (count == 0) return 0;

  if (fit->shuffle && !is_evaluation) {
    ol_shuffled_samples(l->t, total, l->t->position.epoch, offset, l->samples, count);
  } else {
    for (size_t i = 0; i < count; i++) l->samples[i] = offset + i;
  }
  ol_batch_clear(&l->batch);
  orlop_answer answer = is_evaluation ? fit->next_evaluation_batch(fit->next_evaluation_batch_user,
                                                                   l->samples, count, &l->batch)
                                      : fit->next_training_batch(fit->next_training_batch_user,
                                                                 l->samples, count, &l->batch);
  l->stops = answer == ORLOP_STOP;
  if (answer != ORLOP_CONTINUE) return 0;

  /* A stream's batches may have any size. */
  const ol_type *first = l->batch.inputs.count ? &l->batch.inputs.items[0]->type : NULL;
  return !total && first && first->rank && first->dims[0] ? (uint64_t)first->dims[0] : count;
}

static void add(tally *sum, tally more) {
  sum->samples += more.samples;
  sum->loss_sum += more.loss_sum;
}

/* One that is stopped before its end counts for nothing, and the next loop starts it again. */
static ol_status evaluate(loop *l) {
  if (!l->fit->next_evaluation_batch || l->t->position.is_evaluated) return NULL;
  tally all = {0};
  for (uint64_t count; !l->stops && (count = fetch(l, true, all.samples));) {
    float loss;
    OL_TRY(ol_trainer_evaluate(l->t, &l->batch, &loss, l->predictions));
    tally batch = {count, (double)count * loss};
    add(&all, batch);
    report_batch(l, batch, true);
  }
  l->t->position.is_evaluated = !l->stops;
  report(l, l->fit->after_evaluation, l->fit->after_evaluation_user, all, true);
  return NULL;
}

/* Whether an update has just ended a period. */
static bool ends_period(const ol_trainer *t, uint64_t period) {
  uint64_t steps = t->optimizer.steps;
  return period && steps && steps % period == 0 && !t->gradients.batches;
}

static ol_status train_on_batch(loop *l, uint64_t count) {
  ol_trainer *t = l->t;
  const orlop_fit *fit = l->fit;
  float loss;
  OL_TRY(ol_trainer_step(t, &l->batch, &loss, l->predictions));
  tally batch = {count, (double)count * loss};
  t->position.offset += count;
  t->position.loss_samples += count;
  t->position.loss_sum += batch.loss_sum;
  add(&l->period, batch);

  bool displays = !fit->display_period || ends_period(t, fit->display_period);
  report_batch(l, batch, false);
  if (displays) {
    report(l, fit->display, fit->display_user, l->period, false);
    l->period = (tally){0};
  }
  return NULL;
}

static bool has_steps_left(const loop *l) {
  return !l->fit->steps || l->t->optimizer.steps < l->fit->steps;
}

static bool has_batch_left(const loop *l) {
  const ol_position *position = &l->t->position;
  uint64_t total = l->fit->training_samples;
  uint64_t least = l->fit->drop_last ? l->fit->batch_size : 1;
  return !position->is_at_end && (!total || total - OL_MIN(position->offset, total) >= least);
}

static ol_status no_batch(void) {
  return OL_BAD_INPUT("the training data gave no batch");
}

static ol_status take_batch(loop *l) {
  ol_position *position = &l->t->position;
  uint64_t count = fetch(l, false, position->offset);
  if (count) return train_on_batch(l, count);
  if (l->stops) return NULL;
  position->is_at_end = position->offset > 0;
  return position->is_at_end ? NULL : no_batch();
}

static ol_status end_epoch(loop *l) {
  ol_trainer *t = l->t;
  const orlop_fit *fit = l->fit;
  if (t->position.offset == 0) return no_batch();
  bool is_last = t->position.epoch + 1 == fit->epochs;
  if (is_last && t->gradients.batches && has_steps_left(l))
    OL_TRY(ol_trainer_update(t, /*by_mean=*/true));
  if (is_last || !has_steps_left(l) || !fit->evaluation_period) OL_TRY(evaluate(l));
  if (l->stops) return NULL;
  tally epoch = {t->position.loss_samples, t->position.loss_sum};
  t->position = (ol_position){t->position.epoch + 1, .is_evaluated = t->position.is_evaluated};
  report(l, fit->after_epoch, fit->after_epoch_user, epoch, false);
  return NULL;
}

/* What comes next follows from the trainer alone, so a loop catches up on what a stop put off. */
static ol_status run(loop *l) {
  const ol_trainer *t = l->t;
  const orlop_fit *fit = l->fit;
  while (!l->stops && (!fit->epochs || t->position.epoch < fit->epochs)) {
    if (ends_period(t, fit->evaluation_period)) OL_TRY(evaluate(l));
    if (l->stops) break;
    if (!has_steps_left(l) && has_batch_left(l)) return evaluate(l);
    OL_TRY(has_batch_left(l) ? take_batch(l) : end_epoch(l));
  }
  return NULL;
}

/* 0 if only the data can tell. */
static uint64_t planned_steps(const orlop_fit *fit, uint64_t accumulation) {
  uint64_t batches = fit->training_samples / fit->batch_size;
  if (!fit->drop_last && fit->training_samples % fit->batch_size) batches++;
  if (!OL_CHECKED_MUL(batches, fit->epochs, &batches) || !batches) return fit->steps;
  uint64_t steps = (batches - 1) / accumulation + 1;
  return fit->steps ? OL_MIN(steps, fit->steps) : steps;
}

static ol_status check(const ol_trainer *t, const orlop_fit *fit) {
  if (t->is_fitting) return OL_BAD_INPUT("the trainer is in a loop already");
  if (!fit->next_training_batch) return OL_BAD_INPUT("the loop needs 'next_training_batch'");
  if (!fit->batch_size) return OL_BAD_INPUT("'batch_size' must be at least 1");
  if (fit->shuffle && !fit->training_samples)
    return OL_BAD_INPUT("a stream cannot be shuffled; give 'training_samples'");
  return NULL;
}

ol_status ol_trainer_fit(ol_trainer *t, const orlop_fit *fit) {
  OL_TRY(check(t, fit));
  OL_TRY(ol_check_has_optimizer(t));
  ol_settings *settings = &t->optimizer.settings;
  if (!settings->given[OL_TOTAL_STEPS]) {
    settings->values[OL_TOTAL_STEPS] =
        (double)planned_steps(fit, (uint64_t)settings->values[OL_ACCUMULATION]);
  }
  size_t largest = OL_MAX(fit->batch_size, evaluation_batch_size(fit));
  if (fit->training_samples && (fit->evaluation_samples || !fit->next_evaluation_batch))
    largest = (size_t)OL_MIN(largest, OL_MAX(fit->training_samples, fit->evaluation_samples));
  loop l = {t, fit, ol_alloc(largest, sizeof(uint64_t))};
  if (fit->after_forward) l.predictions = ol_alloc(t->objective.terms.count, sizeof(ol_tensor *));

  t->is_fitting = true;
  bool allocated = l.samples && (l.predictions || !fit->after_forward);
  ol_status status = allocated ? run(&l) : ol_out_of_memory();
  t->is_fitting = false;
  ol_batch_clear(&l.batch);
  ol_free((void *)l.predictions);
  ol_free(l.samples);
  return status;
}
