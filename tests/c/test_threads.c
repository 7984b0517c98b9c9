/* Many threads use the same objects at once, and each must get the bits that it gets alone.
 * `make test-tsan` runs this under ThreadSanitizer. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "compat/sessions/session.h"
#include "digests.h"
#include "families.h"
#include "ort_support.h"

/* There are more shapes, and more kinds of request, than a session keeps plans and programs for. */
enum { RUNNERS = 8, TURNS = 40, SHAPES = 24, ADAPTERS = 2, WIDTH = 64 };

typedef struct {
  orlop_model *model;
  orlop_profile *profile;
  orlop_session_options *options; /* with the profile and a pool */
  orlop_session *session, *family_sessions[OL_COUNT(families)];
  orlop_adapter *adapters[ADAPTERS];
  orlop_run_options *mixes[1 << ADAPTERS]; /* each subset of the adapters */
  void *ort_session;
  atomic_bool is_over;
} world;

static const char *const input = "x", *const output = "y";

/* ---- The shared objects ---- */

static orlop_adapter *adapter_for(const char *targets) {
  orlop_trainer_options *options = options_for("mse", "sgd");
  assert_ok(orlop_trainer_options_add_lora(options, targets, 2, 0));
  orlop_trainer *trainer = trainer_of(deep_model(2, WIDTH), options);
  orlop_batch *batch = random_batch(4, WIDTH);
  orlop_adapter *adapter;
  assert_ok(orlop_trainer_step(trainer, batch, NULL, NULL));
  assert_ok(orlop_trainer_adapter(trainer, &adapter));
  orlop_batch_release(batch);
  orlop_trainer_release(trainer);
  return adapter;
}

static void mix_adapters(world *w) {
  w->adapters[0] = adapter_for("w0");
  w->adapters[1] = adapter_for("w0,w1");
  for (size_t mix = 0; mix < OL_COUNT(w->mixes); mix++) {
    assert_ok(orlop_run_options_create(&w->mixes[mix]));
    for (size_t i = 0; i < ADAPTERS; i++) {
      if (mix >> i & 1) assert_ok(orlop_run_options_add_adapter(w->mixes[mix], w->adapters[i], 1));
    }
  }
}

static void *ort_session_of(const orlop_model *model) {
  void *env, *session, *bytes;
  size_t size;
  assert_ok(orlop_model_save_buffer(model, &bytes, &size));
  assert_ok(ORT(CreateEnv, int, const char *, void **)(ORT_LOG_FATAL, "", &env));
  OrtSessionOptions *options;
  assert_ok(ol_ort_options_create(&options));
  assert_ok(ORT(SetIntraOpNumThreads, void *, int)(options, 2));
  assert_ok(ORT(CreateSessionFromArray, void *, void *, size_t, void *, void **)(
      env, bytes, size, options, &session));
  ol_ort_options_release(options);
  ORT_RELEASE(Env, env);
  orlop_free(bytes);
  return session;
}

static void make_world(world *w, int threads) {
  orlop_thread_pool *pool;
  w->model = deep_model(2, WIDTH);
  w->options = with_threads(1);
  assert_ok(orlop_profile_create(&w->profile));
  assert_ok(orlop_session_options_set_profile(w->options, w->profile));
  assert_ok(orlop_thread_pool_create(threads, &pool));
  assert_ok(orlop_session_options_set_thread_pool(w->options, pool));
  orlop_thread_pool_release(pool);
  assert_ok(orlop_session_create(w->model, w->options, &w->session));
  for (size_t i = 0; i < OL_COUNT(families); i++) {
    orlop_model *model = model_at(families[i]);
    assert_ok(orlop_session_create(model, w->options, &w->family_sessions[i]));
    orlop_model_release(model);
  }
  mix_adapters(w);
  w->ort_session = ort_session_of(w->model);
}

static void release_world(world *w) {
  ORT_RELEASE(Session, w->ort_session);
  for (size_t i = 0; i < OL_COUNT(w->mixes); i++) orlop_run_options_release(w->mixes[i]);
  for (size_t i = 0; i < ADAPTERS; i++) orlop_adapter_release(w->adapters[i]);
  for (size_t i = 0; i < OL_COUNT(families); i++) orlop_session_release(w->family_sessions[i]);
  orlop_session_release(w->session);
  orlop_session_options_release(w->options);
  orlop_profile_release(w->profile);
  orlop_model_release(w->model);
}

/* ---- What a runner does in one turn. All choices come from `seed`. ---- */

typedef uint64_t activity(world *w, uint64_t seed);

static size_t choose(uint64_t seed, uint64_t question, size_t answers) {
  return (size_t)(ol_random_bits(seed, question) % answers);
}

static orlop_tensor *some_rows(uint64_t seed, size_t width) {
  return random_rows(seed, NULL, 1 + 2 * choose(seed, 0, SHAPES), width);
}

static uint64_t run_session(world *w, orlop_session *session, uint64_t seed) {
  static const char *const values[] = {"product0", "normal0", "active0",
                                       "product1", "active1", "y"};
  const char *const *wanted = values + choose(seed, 1, OL_COUNT(values) - 1);
  const orlop_run_options *mix = w->mixes[choose(seed, 2, OL_COUNT(w->mixes))];
  orlop_tensor *x = some_rows(seed, WIDTH), *results[2];
  orlop_status *status = NULL;
  do {
    orlop_status_free(status);
    status = orlop_session_run_with(session, mix, &input, &x, 1, wanted, results, 2);
  } while (orlop_status_code(status) == ORLOP_CANCELLED);
  assert_ok(status);
  orlop_tensor_release(x);
  return take_tensors(0, results, 2);
}

static uint64_t run_shared_session(world *w, uint64_t seed) {
  return run_session(w, w->session, seed);
}

static uint64_t run_own_session(world *w, uint64_t seed) {
  orlop_session *session;
  assert_ok(orlop_session_create(w->model, w->options, &session));
  uint64_t digest = run_session(w, session, seed);
  orlop_session_release(session);
  return digest;
}

static uint64_t run_and_differentiate_family(world *w, uint64_t seed) {
  orlop_session *session = w->family_sessions[choose(seed, 1, OL_COUNT(families))];
  orlop_tensor *x = some_rows(seed, FAMILY_WIDTH), *results[2];
  orlop_gradient_request request = {
      sizeof request, &input, &x, 1, .of = &output, .of_count = 1, .wrt = &input, .wrt_count = 1};
  assert_ok(orlop_session_run(session, &input, &x, 1, &output, &results[0], 1));
  assert_ok(orlop_session_gradients(session, &request, NULL, &results[1]));
  orlop_tensor_release(x);
  return take_tensors(0, results, 2);
}

static uint64_t train_own_trainer(world *w, uint64_t seed) {
  orlop_trainer_options *options = options_for("mse", "adamw");
  orlop_batch *batch = random_batch(32 + choose(seed, 0, SHAPES), WIDTH);
  orlop_trainer *trainer;
  assert_ok(orlop_trainer_create(w->model, options, w->options, &trainer));
  assert_ok(orlop_trainer_step(trainer, batch, NULL, NULL));
  uint64_t digest = state_of(trainer);
  orlop_trainer_release(trainer);
  orlop_batch_release(batch);
  orlop_trainer_options_release(options);
  return digest;
}

typedef void callback_fn(void *user, OrtValue **outputs, size_t count, ol_status status);

static void on_done(void *is_done, OrtValue **outputs, size_t count, ol_status status) {
  assert_ok(status);
  atomic_store((atomic_bool *)is_done, true);
}

static uint64_t run_through_ort(world *w, uint64_t seed) {
  bool has_own_session = choose(seed, 1, 4) == 0;
  void *session = has_own_session ? ort_session_of(w->model) : w->ort_session;
  orlop_tensor *rows = some_rows(seed, WIDTH);
  OrtValue *x, *y = NULL;
  assert_ok(ol_ort_value_wrap(rows, &x));
  if (choose(seed, 2, 2)) {
    assert_ok(ORT(Run, void *, void *, const char *const *, OrtValue **, size_t,
                  const char *const *, size_t,
                  OrtValue **)(session, NULL, &input, &x, 1, &output, 1, &y));
  } else {
    atomic_bool is_done = false;
    assert_ok(ORT(RunAsync, void *, void *, const char *const *, OrtValue **, size_t,
                  const char *const *, size_t, OrtValue **, callback_fn *,
                  void *)(session, NULL, &input, &x, 1, &output, 1, &y, on_done, &is_done));
    while (!atomic_load(&is_done)) sched_yield();
  }
  void *elements;
  assert_ok(ORT(GetTensorMutableData, void *, void **)(y, &elements));
  uint64_t digest = digest_bytes(0, elements, orlop_tensor_size(rows) / WIDTH);
  ORT_RELEASE(Value, y);
  ORT_RELEASE(Value, x);
  orlop_tensor_release(rows);
  if (has_own_session) ORT_RELEASE(Session, session);
  return digest;
}

static uint64_t do_anything(world *w, uint64_t seed) {
  activity *const all[] = {run_shared_session, run_own_session, run_and_differentiate_family,
                           train_own_trainer, run_through_ort};
  return all[choose(seed, 9, OL_COUNT(all))](w, seed);
}

/* ---- Threads ---- */

typedef struct {
  world *w;
  activity *act;
  uint64_t number, digest;
} runner;

static void *take_turns(void *argument) {
  runner *r = argument;
  for (uint64_t turn = 0; turn < TURNS; turn++)
    r->digest = ol_random_bits(r->digest, r->act(r->w, r->number * TURNS + turn));
  return NULL;
}

static void read_profile(orlop_profile *profile) {
  char *json;
  orlop_profile_entry entry = {sizeof entry};
  size_t count = orlop_profile_entry_count(profile);
  if (count) assert_ok(orlop_profile_read_entry(profile, count - 1, &entry));
  assert_ok(orlop_profile_save_buffer(profile, &json));
  orlop_free(json);
  orlop_profile_clear(profile);
}

/* Does all that another thread may do to runs under way. */
static void *meddle(void *argument) {
  world *w = argument;
  for (size_t turn = 0; !atomic_load(&w->is_over); turn++) {
    orlop_session *session =
        turn % 2 ? w->session : w->family_sessions[turn / 2 % OL_COUNT(families)];
    orlop_run_options *mix = w->mixes[turn % OL_COUNT(w->mixes)];
    orlop_memory_usage usage = {sizeof usage};
    orlop_run_options_cancel(mix, 1);
    assert_ok(orlop_session_memory_usage(session, &usage));
    orlop_run_options_cancel(mix, 0);
    if (turn % 3 == 0) orlop_session_trim(session);
    read_profile(w->profile);
    usleep(2000);
  }
  return NULL;
}

static void check_together(activity *act) {
  world shared = {0}, alone = {0};
  runner runners[RUNNERS];
  pthread_t threads[RUNNERS], meddler;
  make_world(&shared, 3);
  assert_int_equal(pthread_create(&meddler, NULL, meddle, &shared), 0);
  for (size_t i = 0; i < RUNNERS; i++) {
    runners[i] = (runner){&shared, act, i};
    assert_int_equal(pthread_create(&threads[i], NULL, take_turns, &runners[i]), 0);
  }
  for (size_t i = 0; i < RUNNERS; i++) assert_int_equal(pthread_join(threads[i], NULL), 0);
  atomic_store(&shared.is_over, true);
  assert_int_equal(pthread_join(meddler, NULL), 0);
  release_world(&shared);

  make_world(&alone, 1);
  for (size_t i = 0; i < RUNNERS; i++) {
    runner replay = {&alone, act, i};
    take_turns(&replay);
    assert_int_equal(runners[i].digest, replay.digest);
  }
  release_world(&alone);
}

static void test_one_session_with_any_shapes_values_and_adapters(void **state) {
  check_together(run_shared_session);
}

static void test_sessions_trainers_and_ort_side_by_side(void **state) {
  check_together(do_anything);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_one_session_with_any_shapes_values_and_adapters),
      cmocka_unit_test(test_sessions_trainers_and_ort_side_by_side),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
