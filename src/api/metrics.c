#include "formats/metrics.h"

#include "api/arguments.h"

orlop_status *orlop_metrics_open(const char *folder, unsigned formats, orlop_metrics **metrics) {
  OL_REQUIRE_RESULT(metrics);
  OL_REQUIRE(folder);
  const unsigned known = ORLOP_METRICS_JSON_LINES | ORLOP_METRICS_TENSORBOARD;
  if (!formats || (formats & ~known)) {
    return ol_error(ORLOP_INVALID_ARGUMENT,
                    "%s: 'formats' is %u, but must be a sum of ORLOP_METRICS_ flags", __func__,
                    formats);
  }
  return ol_metrics_open(folder, formats, metrics);
}

static ol_status check_distinct(const char *const *names, size_t count) {
  for (size_t i = 0; i < count; i++) {
    for (size_t j = 0; j < i; j++) {
      if (strcmp(names[i], names[j]) == 0)
        return ol_error(ORLOP_INVALID_ARGUMENT, "the metric '%s' is given twice", names[i]);
    }
  }
  return NULL;
}

orlop_status *orlop_metrics_write(orlop_metrics *metrics, const char *series, uint64_t step,
                                  const char *const *names, const double *values, size_t count) {
  OL_REQUIRE(metrics);
  OL_REQUIRE(series);
  OL_REQUIRE_EACH(names, count);
  if (count) OL_REQUIRE(values);
  if (step > INT64_MAX)
    return ol_error(ORLOP_INVALID_ARGUMENT, "%s: 'step' must be below 2^63", __func__);
  OL_TRY(check_distinct(names, count));
  return ol_metrics_write(
      metrics,
      (ol_scalars){
          .series = series, .step = step, .names = names, .values = values, .count = count});
}

void orlop_metrics_release(orlop_metrics *metrics) {
  ol_metrics_release(metrics);
}
