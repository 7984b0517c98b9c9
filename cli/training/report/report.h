/* One self-contained HTML page on how good a model is. It has no scripts, and loads nothing. */
#ifndef CLI_TRAINING_REPORT_REPORT_H
#define CLI_TRAINING_REPORT_REPORT_H

#include "training/history.h"
#include "training/metrics.h"

typedef struct {
  const options *given;
  const char *model;
  const dataset *set;
  const char *set_title; /* such as "validation" */
  const objectives *goals;
  const preparation *prepared;
  const metrics *totals;
  const findings *found;
  size_t batch_size;
  const history *past; /* NULL without training */
  const checkup *kept; /* NULL if the weights are the last */
} report;

/* To the file of --report. */
void report_write(const report *r);

/* Fails if that cannot be written, or is the model's file or the output. */
void report_check_path(const options *given);

#endif
