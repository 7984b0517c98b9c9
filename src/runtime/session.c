#include "runtime/session.h"

#include "base/memory.h"
#include "runtime/gradient.h"

ol_status ol_session_create(const ol_model *model, const orlop_session_options *options,
                            ol_session **session) {
  *session = ol_alloc(1, sizeof **session);
  if (!*session) return ol_out_of_memory();
  ol_status status = ol_engine_init(&(*session)->engine, model, options);
  if (status) {
    ol_session_destroy(*session);
    *session = NULL;
  }
  return status;
}

void ol_session_forget(ol_session *session) {
  ol_cache_clear(&session->stages);
  ol_cache_clear(&session->adapted_models);
  ol_cache_clear(&session->fitted_adapters);
}

void ol_session_destroy(ol_session *session) {
  if (!session) return;
  ol_session_forget(session);
  ol_cached_release(session->sites);
  ol_engine_release(&session->engine);
  ol_free(session);
}

static uint64_t next_seed(ol_session *session) {
  return ol_mix(atomic_fetch_add(&session->runs, 1));
}

/* A run drops only the programs in its own cache, and the copies that are in its way may belong to
 * those in another. If so, this drops them all and clears the status. */
static bool make_room(ol_session *session, ol_status *status) {
  if (!ol_should_retry(session->engine.account, &(size_t){SIZE_MAX}, status)) return false;
  ol_cache_clear(&session->stages);
  ol_cache_clear(&session->adapted_models);
  return true;
}

ol_status ol_session_answer(ol_session *session, ol_stop stop, ol_cache *stages,
                            const ol_request *request, ol_tensor **results) {
  ol_engine engine = session->engine;
  engine.stop = stop;
  uint64_t seed = next_seed(session);
  uint64_t start = ol_profile_clock(engine.profile);
  ol_status status = ol_run_graph(&engine, stages, request, results, seed);
  if (make_room(session, &status)) status = ol_run_graph(&engine, stages, request, results, seed);
  ol_profile_record(engine.profile, &ol_whole_run, start);
  OL_TRY(status);

  /* A sequence may hold one tensor any number of times, and each becomes a copy. */
  ol_meter *earlier = ol_meter_use(engine.account->values);
  status = ol_tensors_detach(results, request->wanted.count);
  ol_meter_use(earlier);
  return status;
}

static ol_status run_named(ol_session *session, ol_stop stop, ol_feeds feeds,
                           const char *const *names, ol_tensor **results, size_t count,
                           ol_arena *scratch) {
  const ol_model *model = session->engine.model;
  ol_request request;
  OL_TRY(ol_request_for_feeds(model, feeds, /*more_given=*/0, scratch, &request));
  OL_TRY(ol_find_results(model, names, count, scratch, &request.wanted));
  return ol_session_answer(session, stop, &session->stages, &request, results);
}

ol_status ol_session_run(ol_session *session, ol_stop stop, ol_feeds feeds,
                         const char *const *result_names, ol_tensor **results,
                         size_t result_count) {
  ol_arena scratch = {0};
  ol_status status = run_named(session, stop, feeds, result_names, results, result_count, &scratch);
  ol_arena_release(&scratch);
  return status;
}

static ol_status run_gradients(ol_session *session, const orlop_gradient_request *named,
                               ol_tensor **values, ol_tensor **gradients, ol_arena *scratch) {
  const ol_model *model = session->engine.model;
  ol_feeds feeds = {named->input_names, named->inputs, named->input_count};
  ol_gradient_request request = {.cotangents = named->cotangents};
  if (!request.cotangents) request.cotangents = OL_NEW(scratch, ol_tensor *, named->of_count);
  if (!request.cotangents) return ol_out_of_memory();
  OL_TRY(ol_request_for_feeds(model, feeds, /*more_given=*/0, scratch, &request.forward));
  OL_TRY(ol_find_results(model, named->of, named->of_count, scratch, &request.forward.wanted));
  OL_TRY(ol_find_results(model, named->wrt, named->wrt_count, scratch, &request.wrt));
  OL_TRY(ol_find_results(model, named->stopped, named->stopped_count, scratch, &request.stopped));

  ol_engine *engine = &session->engine;
  uint64_t seed = next_seed(session);
  uint64_t start = ol_profile_clock(engine->profile);
  ol_status status = ol_run_gradients(engine, &session->stages, &request, values, gradients, seed);
  if (make_room(session, &status))
    status = ol_run_gradients(engine, &session->stages, &request, values, gradients, seed);
  ol_profile_record(engine->profile, &ol_whole_run, start);
  OL_TRY(status);
  OL_TRY(ol_tensors_detach(gradients, named->wrt_count));
  return values ? ol_tensors_detach(values, named->of_count) : NULL;
}

ol_status ol_session_gradients(ol_session *session, const orlop_gradient_request *request,
                               ol_tensor **values, ol_tensor **gradients) {
  ol_arena scratch = {0};
  ol_status status = run_gradients(session, request, values, gradients, &scratch);
  if (status && values) ol_tensors_release(values, request->of_count);
  if (status) ol_tensors_release(gradients, request->wrt_count);
  ol_arena_release(&scratch);
  return status;
}
