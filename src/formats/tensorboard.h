/* TensorBoard's event files: Event messages, each framed by its length and two checksums. */
#ifndef OL_FORMATS_TENSORBOARD_H
#define OL_FORMATS_TENSORBOARD_H

#include "base/sink.h"

/* Named numbers of one step. */
typedef struct {
  const char *series;
  uint64_t step;
  double time; /* in seconds since 1970 */
  const char *const *names;
  const double *values;
  size_t count;
} ol_scalars;

/* The record that a file starts with. */
void ol_write_first_event(double time, ol_sink *sink);

/* One record, whose tags are SERIES/NAME, or NAME if the series is empty. */
void ol_write_scalars_event(const ol_scalars *scalars, ol_sink *sink);

#endif
