/* A folder of logs of a training run's numbers. docs/training.md describes the files. */
#ifndef OL_FORMATS_METRICS_H
#define OL_FORMATS_METRICS_H

#include "base/arena.h"
#include "base/journal.h"
#include "formats/tensorboard.h"

/* The journal of a format that was not asked for is closed. */
typedef struct orlop_metrics {
  ol_arena arena;
  ol_journal lines;
  ol_journal events;
} ol_metrics;

ol_status ol_metrics_open(const char *folder, unsigned formats, ol_metrics **metrics);

/* It sets the time itself. */
ol_status ol_metrics_write(ol_metrics *metrics, ol_scalars scalars);

void ol_metrics_release(ol_metrics *metrics);

#endif
