#include "runtime/session.h"

#include "base/memory.h"
#include "passes/import.h"

ol_status ol_session_create(const ol_model *model, const orlop_session_options *options,
                            ol_session **session) {
  *session = ol_alloc(1, sizeof **session);
  if (!*session) return ol_out_of_memory();
  ol_cache_init(&(*session)->programs);
  ol_status status = ol_engine_init(&(*session)->engine, model, options);
  if (status) {
    ol_session_destroy(*session);
    *session = NULL;
  }
  return status;
}

void ol_session_destroy(ol_session *session) {
  if (!session) return;
  ol_cache_clear(&session->programs);
  ol_engine_release(&session->engine);
  ol_free(session);
}

static ol_status build_program(const ol_engine *engine, ol_feeds feeds, const char *const *names,
                               size_t count, ol_program **program) {
  ol_builder b = ol_program_begin(engine, OL_MODE_AS_WRITTEN);
  ol_value **mapped = ol_emit_feeds(&b, engine->model, feeds);
  ol_value **wanted = mapped ? ol_builder_alloc(&b, count, sizeof(ol_value *)) : NULL;
  if (wanted) {
    for (size_t i = 0; i < count; i++) wanted[i] = ol_graph_find(engine->model->graph, names[i]);
    ol_import(&b, engine->model, (ol_values){wanted, count}, mapped);
    for (size_t i = 0; i < count; i++) ol_program_add_output(&b, mapped[wanted[i]->id]);
  }
  return ol_program_finish(&b, engine, program);
}

ol_status ol_session_run(ol_session *session, ol_feeds feeds, const char *const *result_names,
                         ol_tensor **results, size_t result_count) {
  ol_engine *engine = &session->engine;
  ol_hash key = {0};
  OL_TRY(ol_check_feeds(engine->model, feeds, &key));
  for (size_t i = 0; i < result_count; i++) {
    ol_value *value;
    OL_TRY(ol_find_result(engine->model, result_names[i], &value));
    ol_hash_word(&key, value->id);
  }

  ol_program *program = ol_cache_find(&session->programs, key);
  if (!program) {
    OL_TRY(build_program(engine, feeds, result_names, result_count, &program));
    ol_cache_add(&session->programs, key, &program->cached);
  }
  uint64_t seed = ol_mix(atomic_fetch_add(&session->runs, 1));
  ol_status status = ol_program_run(program, engine, feeds.tensors, results, seed);
  ol_cached_release(program);
  return status;
}
