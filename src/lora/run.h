/* Running a session with adapters. Their tensors and scales are inputs of a copy of its model, so
 * adapters that change the same places share that copy and its programs. */
#ifndef OL_LORA_RUN_H
#define OL_LORA_RUN_H

#include "lora/fit.h"
#include "runtime/session.h"

struct orlop_run_options {
  ol_arena arena;
  OL_LIST(ol_scaled_adapter) adapters; /* references */
  atomic_bool cancelled;
  _Atomic double timeout;
};

/* For a run that starts now. `options` may be NULL. */
static inline ol_stop ol_stop_for_run(const orlop_run_options *options) {
  return options ? ol_stop_from_now(&options->cancelled, atomic_load(&options->timeout))
                 : (ol_stop){0};
}

/* Like ol_session_run. */
ol_status ol_run_adapted(ol_session *session, const orlop_run_options *options, ol_feeds feeds,
                         const char *const *result_names, ol_tensor **results, size_t result_count);

#endif
