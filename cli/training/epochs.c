#include "training/epochs.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/console.h"
#include "base/format.h"
#include "base/progress.h"
#include "mpi/cluster.h"
#include "training/batches.h"
#include "training/logbook.h"
#include "training/metrics.h"

typedef struct {
  job *j;
  checkpoints *saver;
  loader *ahead;
  logbook log;
  bool has_ended; /* before the last epoch has */

  /* Of the current epoch, as far as this process has seen it. */
  char title[48];
  progress bar;
  double loss_sum;
  metrics seen;

  /* Of the current batch. */
  size_t own_samples;
  uint64_t steps_before;
  double rate;
} loop;

static void start_epoch(loop *l) {
  uint64_t epoch, offset;
  orlop_trainer_position(l->j->trainer, &epoch, &offset);
  int epochs = l->j->given.epochs;
  snprintf(l->title, sizeof l->title, "epoch %" PRIu64 "/%d", epoch + 1, epochs);
  l->bar = progress_start(l->title, offset, job_epoch_samples(l->j), epochs - (int)epoch - 1);
  l->loss_sum = 0;
  l->seen = (metrics){0};
}

static double mean_loss(const loop *l) {
  return l->loss_sum / (double)(l->bar.done - l->bar.first);
}

static orlop_answer next_batch(void *user, const uint64_t *samples, size_t count,
                               orlop_batch *batch) {
  loop *l = user;
  job *j = l->j;
  if (cluster_is_interrupted()) return ORLOP_STOP;
  const loaded *next = loader_next(l->ahead); /* which has worked out the same samples */
  if (next->problem) checkpoints_after_failure(l->saver, j, next->problem);
  for (size_t i = 0; i < orlop_model_input_count(j->model); i++) {
    const char *name = orlop_value_name(orlop_model_input(j->model, i));
    check(orlop_batch_set_input(batch, name, orlop_batch_input(next->batch, name)));
  }
  for (size_t i = 0; i < j->training.target_count; i++) {
    check(orlop_batch_set_labels(batch, i, orlop_batch_labels(next->batch, i)));
  }
  if (cluster_size() > 1) check(orlop_trainer_set_share(j->trainer, next->share));
  l->own_samples = next->count;
  l->steps_before = orlop_trainer_step_count(j->trainer);
  l->rate = orlop_trainer_rate(j->trainer);
  return ORLOP_CONTINUE;
}

static orlop_answer count_correct(void *user, const orlop_progress *progress_so_far,
                                  const orlop_batch *batch, orlop_tensor *const *predictions) {
  loop *l = user;
  metrics_add(&l->seen, &l->j->goals, &l->j->training, batch, predictions, 0, l->own_samples, NULL);
  return ORLOP_CONTINUE;
}

static void print_validation(const metrics *validated, const objectives *goals) {
  say("  val loss %#.4g", validated->loss);
  for (size_t i = 0; i < goals->count; i++) {
    const tally *t = &validated->terms[i];
    if (t->cases > 0) say("  val accuracy %.2f%%", 100 * tally_accuracy(t));
    if (t->numbers > 0) say("  val error %#.4g", tally_error(t));
    if (goals->count > 1) say(" of '%s'", goals->terms[i].value);
  }
}

/* Fills in the last checkup, unless there is nothing to validate on or an interrupt comes. */
static bool validate(loop *l, metrics *validated) {
  job *j = l->j;
  if (!j->validation.count) return false;
  *validated =
      metrics_measure(j->trainer, &j->validation, &j->validation_goals, "validating", NULL);
  if (cluster_is_interrupted()) return false;
  checkup *last = history_last(&j->past);
  last->val_loss = validated->loss;
  last->val_accuracy = metrics_accuracy(validated);
  last->is_validated = true;
  logbook_add(&l->log, "validation", last, last->val_loss, last->val_accuracy);
  if (job_keeps_best(j) && is_leader() && history_best(&j->past, &j->given) == last) {
    keep_weights_as_best(j->trainer);
  }
  l->has_ended = history_has_stalled(&j->past, &j->given);
  return true;
}

static checkup *add_checkup(loop *l, double loss) {
  job *j = l->j;
  uint64_t epoch, offset;
  orlop_trainer_position(j->trainer, &epoch, &offset);
  metrics seen = l->seen;
  metrics_sum_over_ranks(&seen);
  double epochs = (double)epoch + (double)offset / (double)job_epoch_samples(j);
  return history_add_checkup(&j->past, orlop_trainer_step_count(j->trainer), epochs, loss,
                             metrics_accuracy(&seen));
}

static void validate_within_epoch(loop *l) {
  metrics validated;
  if (!validate(l, &validated)) return;
  say("update %.0f", history_last(&l->j->past)->step);
  print_validation(&validated, &l->j->goals);
  say("\n");
}

static orlop_answer after_batch(void *user, const orlop_progress *batch) {
  loop *l = user;
  job *j = l->j;
  bool has_updated = batch->step > l->steps_before;
  l->loss_sum += batch->loss * (double)batch->samples;
  size_t seen = l->bar.done - l->bar.first + batch->samples;
  progress_advance(&l->bar, batch->samples, l->loss_sum / (double)seen);
  history_add_batch(&j->past, l->steps_before + 1, batch->loss, batch->samples, l->rate);
  logbook_add_batch(&l->log, has_updated ? batch->step : 0, batch->loss, batch->samples, l->rate);

  uint64_t period = (uint64_t)j->given.val_steps;
  bool is_due = has_updated &&
                ((period && batch->step % period == 0) || batch->step == (uint64_t)j->given.steps);
  is_due = is_due && batch->offset < job_epoch_samples(j); /* an epoch's end has its own */
  if (is_due) add_checkup(l, mean_loss(l));
  checkpoints_after_batch(l->saver, j);
  if (is_due) validate_within_epoch(l);
  return l->has_ended ? ORLOP_STOP : ORLOP_CONTINUE;
}

static void print_speed(const loop *l, double seconds) {
  say("  %.0f samples/s  %.1f s\n", (double)(l->bar.done - l->bar.first) / seconds, seconds);
}

static orlop_answer after_epoch(void *user, const orlop_progress *epoch) {
  loop *l = user;
  double seconds = progress_seconds(&l->bar);
  const checkup *added = add_checkup(l, epoch->loss);
  logbook_add(&l->log, "epoch", added, added->loss, added->accuracy);
  checkpoints_after_epoch(l->saver, l->j);
  metrics validated;
  bool is_validated = validate(l, &validated);

  say("%s  loss %#.4g", l->title, epoch->loss);
  if (is_validated) print_validation(&validated, &l->j->goals);
  print_speed(l, seconds);
  start_epoch(l);
  return l->has_ended ? ORLOP_STOP : ORLOP_CONTINUE;
}

/* A checkpoint comes before the validation of its moment, so a resumed run begins with that. */
static void catch_up(loop *l) {
  const job *j = l->j;
  const checkup *last = history_last(&j->past);
  bool is_now = last && last->step == (double)orlop_trainer_step_count(j->trainer);
  if (is_now && last->is_validated == 0) validate_within_epoch(l);
  l->has_ended = history_has_stalled(&j->past, &j->given);
}

static orlop_status *fit(loop *l) {
  const job *j = l->j;
  const options *given = &j->given;
  orlop_fit settings = {.size = sizeof settings,
                        .steps = (uint64_t)given->steps,
                        .epochs = (uint64_t)given->epochs,
                        .training_samples = j->training.count,
                        .batch_size = j->batch_size,
                        .shuffle = !given->no_shuffle,
                        .drop_last = given->drop_last,
                        .next_training_batch = next_batch,
                        .next_training_batch_user = l,
                        .after_forward = given->report || given->log_dir ? count_correct : NULL,
                        .after_forward_user = l,
                        .display = after_batch,
                        .display_user = l,
                        .after_epoch = after_epoch,
                        .after_epoch_user = l};
  l->ahead = training_batches(j);
  orlop_status *status = orlop_trainer_fit(j->trainer, &settings);
  loader_stop(l->ahead);
  return status;
}

void run_epochs(job *j, checkpoints *saver) {
  loop l = {j, saver, .log = logbook_open(&j->given)};
  catch_up(&l);
  start_epoch(&l);
  orlop_status *status = l.has_ended ? NULL : fit(&l);
  if (status) {
    const char *message = orlop_status_message(status);
    const char *advice = strstr(message, "learning rate") ? " (--lr)" : "; try a lower --lr";
    fail("%s, batch %zu: %s%s", l.title, l.bar.done / j->batch_size + 1, message,
         orlop_status_code(status) == ORLOP_NOT_FINITE ? advice : "");
  }
  if (l.bar.done > l.bar.first && !cluster_is_interrupted()) {
    checkpoints_after_epoch(saver, j);
    say("%s  loss %#.4g over %zu samples", l.title, mean_loss(&l), l.bar.done - l.bar.first);
    print_speed(&l, progress_seconds(&l.bar));
  }
  if (l.has_ended) {
    say_field("stopped", "after %d validation%s with no gain\n", j->given.patience,
              plural((size_t)j->given.patience));
  }
  logbook_close(&l.log);
}
