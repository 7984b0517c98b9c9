#include "runtime/session.h"

#include <string.h>

#include "api/arguments.h"
#include "base/memory.h"
#include "lora/run.h"
#include "ops/random/seed.h"

orlop_status *orlop_session_options_create(orlop_session_options **options) {
  OL_REQUIRE_RESULT(options);
  *options = ol_alloc(1, sizeof **options);
  return *options ? NULL : ol_out_of_memory();
}

void orlop_session_options_release(orlop_session_options *options) {
  if (!options) return;
  ol_pool_release(options->pool);
  ol_profile_release(options->profile);
  ol_device_release(options->device);
  ol_free(options);
}

static ol_status check_threads(int threads) {
  if (threads >= 0 && threads <= OL_MAX_THREADS) return NULL;
  return ol_error(ORLOP_INVALID_ARGUMENT, "the number of threads is %d, but must be from 0 to %d",
                  threads, OL_MAX_THREADS);
}

orlop_status *orlop_session_options_set_threads(orlop_session_options *options, int threads) {
  OL_REQUIRE(options);
  OL_TRY(check_threads(threads));
  options->threads = threads;
  return NULL;
}

orlop_status *orlop_thread_pool_create(int threads, orlop_thread_pool **pool) {
  OL_REQUIRE_RESULT(pool);
  OL_TRY(check_threads(threads));
  return ol_pool_create(threads, pool);
}

void orlop_thread_pool_release(orlop_thread_pool *pool) {
  ol_pool_release(pool);
}

orlop_status *orlop_session_options_set_thread_pool(orlop_session_options *options,
                                                    orlop_thread_pool *pool) {
  OL_REQUIRE(options);
  ol_pool *earlier = options->pool;
  options->pool = ol_pool_retain(pool);
  ol_pool_release(earlier);
  return NULL;
}

orlop_status *orlop_session_options_disable_rewrite(orlop_session_options *options,
                                                    const char *name) {
  OL_REQUIRE(options);
  OL_REQUIRE(name);
  ol_rewrites named = ol_rewrites_named(name);
  if (!named) return ol_error(ORLOP_INVALID_ARGUMENT, "there is no rewrite called '%s'", name);
  options->disabled_rewrites |= named;
  return NULL;
}

orlop_status *orlop_session_options_set_interrupt(orlop_session_options *options,
                                                  orlop_interrupt_fn *ask, void *user) {
  OL_REQUIRE(options);
  options->interrupt = (ol_interrupt){ask, user};
  return NULL;
}

void orlop_set_default_seed(uint64_t seed) {
  ol_set_default_seed(seed);
}

const char *orlop_rewrite_name(size_t index) {
  return ol_rewrite_name(index);
}

orlop_status *orlop_session_create(const orlop_model *model, const orlop_session_options *options,
                                   orlop_session **session) {
  OL_REQUIRE_RESULT(session);
  OL_REQUIRE(model);
  return ol_session_create(model, options, session);
}

void orlop_session_release(orlop_session *session) {
  ol_session_destroy(session);
}

int orlop_session_threads(const orlop_session *session) {
  return session ? (int)ol_pool_threads(session->engine.pool) : 0;
}

orlop_status *orlop_session_run(orlop_session *session, const char *const *input_names,
                                orlop_tensor *const *inputs, size_t input_count,
                                const char *const *output_names, orlop_tensor **outputs,
                                size_t output_count) {
  return orlop_session_run_with(session, NULL, input_names, inputs, input_count, output_names,
                                outputs, output_count);
}

orlop_status *orlop_session_run_with(orlop_session *session, const orlop_run_options *options,
                                     const char *const *input_names, orlop_tensor *const *inputs,
                                     size_t input_count, const char *const *output_names,
                                     orlop_tensor **outputs, size_t output_count) {
  if (output_count) OL_REQUIRE(outputs);
  for (size_t i = 0; i < output_count; i++) outputs[i] = NULL;
  OL_REQUIRE(session);
  OL_REQUIRE_EACH(input_names, input_count);
  OL_REQUIRE_EACH(inputs, input_count);
  OL_REQUIRE_EACH(output_names, output_count);
  ol_feeds feeds = {input_names, inputs, input_count};
  ol_stop stop = ol_stop_for_run(options);
  OL_TRY(ol_check_stop(&stop));
  if (options && options->adapters.count)
    return ol_run_adapted(session, options, feeds, output_names, outputs, output_count);
  return ol_session_run(session, stop, feeds, output_names, outputs, output_count);
}

orlop_status *orlop_session_gradients(orlop_session *session, const orlop_gradient_request *request,
                                      orlop_tensor **values, orlop_tensor **gradients) {
  orlop_gradient_request r;
  OL_READ_SIZED(request, r, stopped_count);
  for (size_t i = 0; values && i < r.of_count; i++) values[i] = NULL;
  if (r.wrt_count) OL_REQUIRE(gradients);
  for (size_t i = 0; i < r.wrt_count; i++) gradients[i] = NULL;
  OL_REQUIRE(session);
  OL_REQUIRE_EACH(r.input_names, r.input_count);
  OL_REQUIRE_EACH(r.inputs, r.input_count);
  OL_REQUIRE_EACH(r.of, r.of_count);
  OL_REQUIRE_EACH(r.wrt, r.wrt_count);
  OL_REQUIRE_EACH(r.stopped, r.stopped_count);
  return ol_session_gradients(session, &r, values, gradients);
}
