/* What `bench` and `profile` repeat: a run of a model, or with --train a step, on random inputs. */
#ifndef CLI_TIMING_WORKLOAD_H
#define CLI_TIMING_WORKLOAD_H

#include "training/objective.h"

typedef struct {
  orlop_model *model;
  feed inputs, outputs;
  orlop_session *session;
  orlop_run_options *settings;
  orlop_trainer *trainer; /* in place of the session */
  orlop_batch *batch;
  orlop_device *device; /* borrowed */
} workload;

/* Prints what it chose. */
workload workload_open(const options *given);
void workload_release(workload *w);

/* "run" or "step". */
const char *workload_noun(const workload *w);

/* Does one, to its end on the device too, and returns its seconds. */
double workload_run(const workload *w);

/* Prints the time of the first run, and does a few more. */
void workload_warm_up(const workload *w);

/* Does `asked_runs`, or if that is 0, two seconds of them. The caller frees their milliseconds. */
double *workload_time(const workload *w, size_t asked_runs, size_t *runs);

#define WORKLOAD_HELP                                                          \
  "Inputs without -i are random, and their dynamic dimensions default to 1.\n" \
  "--recompute, --loss and the flags after --loss need --train.\n" LOSS_HELP

/* For `bench` and `profile`, where the flags of training would do nothing without --train. */
void check_training_flags(const options *given);

#endif
