/* A model ready to run, with a program for each recent choice of fed and requested values. */
#ifndef OL_RUNTIME_SESSION_H
#define OL_RUNTIME_SESSION_H

#include "runtime/feeds.h"
#include "runtime/program.h"

struct orlop_session {
  ol_engine engine;
  ol_cache stages;       /* and the programs that give gradients */
  _Atomic uint64_t runs; /* seeds random operators */

  /* Filled by lora/run.c. The caches' entries point into `sites`, which is made once. */
  _Atomic(ol_cached *) sites;
  ol_cache fitted_adapters, adapted_models;
};

typedef orlop_session ol_session;

ol_status ol_session_create(const ol_model *model, const orlop_session_options *options,
                            ol_session **session);
void ol_session_destroy(ol_session *session);

/* Empties its caches. Runs in progress keep what they use. */
void ol_session_forget(ol_session *session);

/* Runs a graph with the session's engine. `stages` belong to that graph. */
ol_status ol_session_answer(ol_session *session, ol_stop stop, ol_cache *stages,
                            const ol_request *request, ol_tensor **results);

/* `results` start as NULL. */
ol_status ol_session_run(ol_session *session, ol_stop stop, ol_feeds feeds,
                         const char *const *result_names, ol_tensor **results, size_t result_count);

/* So do `values`, unless that is NULL, and `gradients`. */
ol_status ol_session_gradients(ol_session *session, const orlop_gradient_request *request,
                               ol_tensor **values, ol_tensor **gradients);

#endif
