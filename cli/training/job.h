/* One run of `orlop train`. */
#ifndef CLI_TRAINING_JOB_H
#define CLI_TRAINING_JOB_H

#include "training/history.h"
#include "training/objective.h"

typedef struct {
  options given; /* with --epochs and --lr settled: by the flags, the checkpoint or the defaults */
  orlop_model *model;
  preparation prepared;
  dataset training;
  dataset validation; /* zero if there is none */
  objectives goals;
  objectives validation_goals; /* may differ in the length of a sequence, or the form of labels */
  size_t batch_size;           /* over all ranks */
  char *new_head, *batch_note; /* NULL, or what was changed in the model */
  orlop_trainer *trainer;
  history past;
} job;

/* Opens the model and the data, and fits each to the other. Leaves the trainer NULL. */
void job_open(job *j, const options *given);
void job_release(job *j);

/* How many samples an epoch trains on, and in how many batches. */
size_t job_epoch_samples(const job *j);
size_t job_epoch_batches(const job *j);

bool job_keeps_best(const job *j);

/* Fails if `path`, which `writer` is to write, is a file that the job reads, other than the model.
 */
void job_check_kept(const job *j, const char *path, const char *writer);

#endif
