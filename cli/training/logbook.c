#include "training/logbook.h"

#include <math.h>

#include "base/console.h"
#include "mpi/cluster.h"

#define DEFAULT_PERIOD 10

logbook logbook_open(const options *given) {
  logbook log = {.period = given->log_steps ? (uint64_t)given->log_steps : DEFAULT_PERIOD};
  if (given->log_dir && is_leader()) {
    check(orlop_metrics_open(given->log_dir, ORLOP_METRICS_JSON_LINES | ORLOP_METRICS_TENSORBOARD,
                             &log.files));
  }
  return log;
}

void logbook_close(logbook *log) {
  orlop_metrics_release(log->files);
  log->files = NULL;
}

/* A log that cannot be written is no reason to lose the run. */
static void write_record(logbook *log, const char *series, uint64_t step, const char *const *names,
                         const double *values, size_t count) {
  orlop_status *status =
      log->files ? orlop_metrics_write(log->files, series, step, names, values, count) : NULL;
  if (!status) return;
  say_aside("the log ends here: %s", orlop_status_message(status));
  orlop_status_free(status);
  logbook_close(log);
}

void logbook_add_batch(logbook *log, uint64_t step, double loss, size_t samples, double rate) {
  log->loss_sum += loss * (double)samples;
  log->samples += (double)samples;
  if (step == 0 || step % log->period) return;
  write_record(log, "train", step, (const char *[]){"loss", "lr"},
               (double[]){log->loss_sum / log->samples, rate}, 2);
  log->loss_sum = log->samples = 0;
}

void logbook_add(logbook *log, const char *series, const checkup *at, double loss,
                 double accuracy) {
  write_record(log, series, (uint64_t)at->step, (const char *[]){"epochs", "loss", "accuracy"},
               (double[]){at->epochs, loss, accuracy}, isnan(accuracy) ? 2 : 3);
}
