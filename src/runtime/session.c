#include "runtime/session.h"

#include "base/memory.h"

ol_status ol_session_create(const ol_model *model, const orlop_session_options *options,
                            ol_session **session) {
  *session = ol_alloc(1, sizeof **session);
  if (!*session) return ol_out_of_memory();
  ol_cache_init(&(*session)->stages);
  ol_status status = ol_engine_init(&(*session)->engine, model, options);
  if (status) {
    ol_session_destroy(*session);
    *session = NULL;
  }
  return status;
}

void ol_session_destroy(ol_session *session) {
  if (!session) return;
  ol_cache_clear(&session->stages);
  ol_engine_release(&session->engine);
  ol_free(session);
}

static ol_status run_checked(ol_session *session, ol_request *request, ol_tensor **results) {
  uint64_t seed = ol_mix(atomic_fetch_add(&session->runs, 1));
  OL_TRY(ol_run_graph(&session->engine, &session->stages, request, results, seed));
  ol_status status = NULL;
  for (size_t i = 0; !status && i < request->wanted.count; i++)
    status = ol_tensor_detach(&results[i]);
  if (status) ol_tensors_release(results, request->wanted.count);
  return status;
}

ol_status ol_session_run(ol_session *session, ol_feeds feeds, const char *const *result_names,
                         ol_tensor **results, size_t result_count) {
  const ol_model *model = session->engine.model;
  ol_arena scratch = {0};
  ol_given *given = OL_NEW(&scratch, ol_given, feeds.count);
  ol_value **wanted = OL_NEW(&scratch, ol_value *, result_count);
  ol_status status = given && wanted ? NULL : ol_out_of_memory();
  for (size_t i = 0; !status && i < feeds.count; i++) {
    status = ol_check_feed(model, feeds.names[i], feeds.tensors[i], &given[i]);
  }
  for (size_t i = 0; !status && i < result_count; i++)
    status = ol_find_result(model, result_names[i], &wanted[i]);
  ol_request request = {model->graph, given, feeds.count, {wanted, result_count}};
  if (!status) status = run_checked(session, &request, results);
  ol_arena_release(&scratch);
  return status;
}
