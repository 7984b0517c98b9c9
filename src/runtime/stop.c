#include "runtime/stop.h"

#include "base/system.h"

ol_stop ol_stop_from_now(const atomic_bool *cancelled, double timeout) {
  return (ol_stop){cancelled, timeout, timeout > 0 ? ol_monotonic_nanoseconds() : 0};
}

ol_status ol_check_deadline(const ol_stop *stop) {
  double seconds = (double)(ol_monotonic_nanoseconds() - stop->start) * 1e-9;
  if (seconds < stop->timeout) return NULL;
  return ol_error(ORLOP_CANCELLED, "time ran out: the run's timeout is %g s", stop->timeout);
}
