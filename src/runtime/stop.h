/* What ends a run early: another thread that cancels it, or its deadline. */
#ifndef OL_RUNTIME_STOP_H
#define OL_RUNTIME_STOP_H

#include <stdatomic.h>

#include "base/status.h"

/* A zeroed one never stops a run. */
typedef struct {
  const atomic_bool *cancelled; /* may be NULL */
  double timeout;               /* in seconds; 0 for none */
  uint64_t start;               /* by ol_monotonic_nanoseconds, if there is a timeout */
} ol_stop;

/* For a run that starts now. */
ol_stop ol_stop_from_now(const atomic_bool *cancelled, double timeout);

ol_status ol_check_deadline(const ol_stop *stop);

static inline ol_status ol_check_stop(const ol_stop *stop) {
  if (stop->cancelled && atomic_load_explicit(stop->cancelled, memory_order_relaxed)) {
    return ol_error(ORLOP_CANCELLED, "the run was cancelled");
  }
  return stop->timeout > 0 ? ol_check_deadline(stop) : NULL;
}

#endif
