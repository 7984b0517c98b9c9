/* How far a pass over the data has come: a bar on a terminal, and otherwise a plain line now and
 * then. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stddef.h>

typedef struct {
  const char *title;
  size_t total, done; /* samples in this pass */
  size_t first;       /* those that were done before it was resumed */
  double later;       /* samples in the passes to come, which count towards the time left */
  double started, next_report;
} progress;

progress progress_start(const char *title, size_t first, size_t total, int later_passes);
void progress_advance(progress *p, size_t samples, double loss);

double progress_seconds(const progress *p);

#endif
