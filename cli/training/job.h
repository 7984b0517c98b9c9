/* One run of `orlop train`. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "data/dataset.h"

typedef struct {
  options given; /* with --epochs and --lr settled: by the flags, the checkpoint or the defaults */
  orlop_model *model;
  dataset training;
  dataset validation; /* zero if there is none */
  objective goal;
  objective validation_goal; /* may differ in the length of a sequence, or the form of labels */
  orlop_trainer *trainer;
} job;

#endif
