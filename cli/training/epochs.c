#include "training/epochs.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/console.h"
#include "base/interrupts.h"
#include "base/progress.h"
#include "training/metrics.h"

typedef struct {
  const job *j;
  checkpoints *saver;
  char title[48];
  progress bar;
  double loss_sum; /* over the samples that the bar has seen */
} loop;

static void start_epoch(loop *l) {
  uint64_t epoch;
  uint64_t offset;
  orlop_trainer_position(l->j->trainer, &epoch, &offset);
  int epochs = l->j->given.epochs;
  snprintf(l->title, sizeof l->title, "epoch %" PRIu64 "/%d", epoch + 1, epochs);
  l->bar = progress_start(l->title, offset, l->j->training.count, epochs - (int)epoch - 1);
  l->loss_sum = 0;
}

static orlop_answer next_batch(void *user, const uint64_t *samples, size_t count,
                               orlop_batch *batch) {
  const loop *l = user;
  if (is_interrupted()) return ORLOP_STOP;
  dataset_gather_for_training(&l->j->training, samples, count, batch);
  return ORLOP_CONTINUE;
}

static orlop_answer after_batch(void *user, const orlop_progress *batch) {
  loop *l = user;
  l->loss_sum += batch->loss * (double)batch->samples;
  size_t seen = l->bar.done - l->bar.first + batch->samples;
  progress_advance(&l->bar, batch->samples, l->loss_sum / (double)seen);
  checkpoints_after_batch(l->saver, l->j);
  return ORLOP_CONTINUE;
}

static void print_validation(const metrics *validated) {
  say("  val loss %#.4g", validated->loss);
  if (validated->cases) say("  val accuracy %.2f%%", metrics_accuracy_percent(validated));
}

static orlop_answer after_epoch(void *user, const orlop_progress *epoch) {
  loop *l = user;
  const job *j = l->j;
  double seconds = progress_seconds(&l->bar);
  checkpoints_after_epoch(l->saver, j);
  metrics validated = {0};
  if (j->validation.count) {
    validated = metrics_measure(j->trainer, &j->validation, &j->validation_goal, "validating");
  }
  bool is_validated = j->validation.count && !is_interrupted();

  say("%s  loss %#.4g", l->title, epoch->loss);
  if (is_validated) print_validation(&validated);
  say("  %.0f samples/s  %.1f s\n", (double)(l->bar.done - l->bar.first) / seconds, seconds);
  start_epoch(l);
  return ORLOP_CONTINUE;
}

void run_epochs(const job *j, checkpoints *saver) {
  loop l = {j, saver};
  orlop_fit fit = {.size = sizeof fit,
                   .epochs = (uint64_t)j->given.epochs,
                   .training_samples = j->training.count,
                   .batch_size = j->training.batch_size,
                   .shuffle = 1,
                   .next_training_batch = next_batch,
                   .next_training_batch_user = &l,
                   .display = after_batch,
                   .display_user = &l,
                   .after_epoch = after_epoch,
                   .after_epoch_user = &l};
  start_epoch(&l);
  orlop_status *status = orlop_trainer_fit(j->trainer, &fit);
  if (!status) return;
  fail("%s, batch %zu: %s%s", l.title, l.bar.done / fit.batch_size + 1,
       orlop_status_message(status),
       orlop_status_code(status) == ORLOP_NOT_FINITE ? "; try a lower --lr" : "");
}
