/* The gradient-reduction hook, with two threads as the processes. */
#include <pthread.h>

#include "training.h"

enum { WIDTH = 8, LAYERS = 3, RANKS = 2, MOST_BUCKETS = 16 };

typedef struct member {
  orlop_trainer *trainer;
  orlop_batch *batch;
  float loss;
  orlop_status *status;

  struct {
    float *numbers;
    size_t count;
  } buckets[MOST_BUCKETS];
  size_t bucket_count, buckets_last_time;
  const struct member *other;
} member;

static pthread_barrier_t barrier;

static int note_bucket(void *user, float *numbers, size_t count) {
  member *m = user;
  if (m->bucket_count == MOST_BUCKETS) return 1;
  m->buckets[m->bucket_count].numbers = numbers;
  m->buckets[m->bucket_count++].count = count;
  return 0;
}

/* Whichever of the two the barrier picks sums for both. */
static int sum_buckets(void *user) {
  member *m = user;
  bool is_picked = pthread_barrier_wait(&barrier) != 0;
  for (size_t b = 0; is_picked && b < m->bucket_count; b++) {
    float *own = m->buckets[b].numbers, *others = m->other->buckets[b].numbers;
    for (size_t i = 0; i < m->buckets[b].count; i++) own[i] = others[i] += own[i];
  }
  pthread_barrier_wait(&barrier);
  m->buckets_last_time = m->bucket_count;
  m->bucket_count = 0;
  return 0;
}

static orlop_trainer *plain_trainer(void) {
  orlop_builder *b = begin_model(ORLOP_FLOAT32, WIDTH);
  short_name input = {"x"};
  for (int i = 0; i < LAYERS; i++) {
    orlop_builder_set_random_initializer(b, numbered("w", i).text, DIMS(WIDTH, WIDTH), 0.6f, 1);
    NODE(b, "MatMul", numbered("product", i).text, input.text, numbered("w", i).text);
    input = numbered("active", i);
    NODE(b, "Tanh", input.text, numbered("product", i).text);
  }
  NODE(b, "MatMul", "y", input.text, "w0"); /* its gradient is complete only at the end */
  return trainer_of(finish_model(b), options_for("mse", "sgd"));
}

static orlop_batch *rows_from(uint64_t first, size_t count) {
  uint64_t numbers[8];
  for (size_t i = 0; i < count; i++) numbers[i] = first + i;
  return batch_of(random_rows(1, numbers, count, WIDTH), random_rows(2, numbers, count, WIDTH));
}

static int make_pair(void **state) {
  static member pair[RANKS];
  for (size_t rank = 0; rank < RANKS; rank++) {
    pair[rank] = (member){plain_trainer(), .other = &pair[1 - rank]};
    orlop_reduction reduction = {
        sizeof reduction, note_bucket, sum_buckets, &pair[rank], rank, RANKS, .bucket_size = 1};
    assert_ok(orlop_trainer_set_reduction(pair[rank].trainer, &reduction));
  }
  *state = pair;
  return pthread_barrier_init(&barrier, NULL, RANKS);
}

static int release_pair(void **state) {
  member *pair = *state;
  for (size_t rank = 0; rank < RANKS; rank++) orlop_trainer_release(pair[rank].trainer);
  return pthread_barrier_destroy(&barrier);
}

static void *take_step(void *user) {
  member *m = user;
  m->status = orlop_trainer_step(m->trainer, m->batch, &m->loss, NULL);
  orlop_batch_release(m->batch);
  return NULL;
}

static void step_together(member *pair, orlop_batch *first, double share, orlop_batch *second) {
  pair[0].batch = first;
  pair[1].batch = second;
  assert_ok(orlop_trainer_set_share(pair[0].trainer, share));
  assert_ok(orlop_trainer_set_share(pair[1].trainer, 1 - share));
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, take_step, &pair[1]), 0);
  take_step(&pair[0]);
  pthread_join(thread, NULL);
}

static void assert_like_one_process(member *pair, member *alone) {
  take_step(alone);
  assert_ok(alone->status);
  assert_ok(pair[0].status);
  assert_ok(pair[1].status);
  assert_int_equal(state_of(pair[0].trainer), state_of(pair[1].trainer));
  assert_true(fabsf(pair[0].loss - alone->loss) < 1e-6f && pair[1].loss == pair[0].loss);
  for (int i = 0; i < LAYERS; i++) {
    orlop_tensor *expected = parameter(alone->trainer, numbered("w", i).text);
    check_floats(parameter(pair[0].trainer, numbered("w", i).text), orlop_tensor_data(expected),
                 orlop_tensor_count(expected), __FILE__, __LINE__);
    orlop_tensor_release(expected);
  }
}

static void uneven_shares_make_the_whole_batch(void **state) {
  member *pair = *state, alone = {plain_trainer()};
  for (size_t cut = 1; cut < 8; cut += 3) {
    step_together(pair, rows_from(0, cut), (double)cut / 8, rows_from(cut, 8 - cut));
    alone.batch = rows_from(0, 8);
    assert_like_one_process(pair, &alone);
    assert_int_equal(pair[0].buckets_last_time, LAYERS + 1);
  }
  step_together(pair, rows_from(0, 3), 1, rows_from(50, 2));
  alone.batch = rows_from(0, 3);
  assert_like_one_process(pair, &alone);
  orlop_trainer_release(alone.trainer);
}

static void one_failure_fails_all_and_changes_nothing(void **state) {
  member *pair = *state, alone = {plain_trainer(), rows_from(0, 8)};
  step_together(pair, rows_from(0, 4), 0.5, random_batch(4, WIDTH + 1));
  assert_error(pair[0].status, ORLOP_CANCELLED, "another process failed");
  assert_non_null(pair[1].status);
  orlop_status_free(pair[1].status);
  step_together(pair, rows_from(0, 4), 0.5, rows_from(4, 4));
  assert_like_one_process(pair, &alone);
  orlop_trainer_release(alone.trainer);
}

static int break_down(void *user, float *numbers, size_t count) {
  return 7;
}

static const orlop_reduction broken = {sizeof broken, break_down, sum_buckets, .ranks = 1};

static orlop_status *try_set(void *trainer) {
  return orlop_trainer_set_reduction(trainer, &broken);
}

static void reports_bad_calls_and_a_broken_transport(void **state) {
  orlop_trainer *trainer = plain_trainer();
  assert_error(orlop_trainer_set_share(trainer, 1), ORLOP_INVALID_ARGUMENT, "no reduction");
  orlop_reduction bad = broken;
  bad.rank = 1;
  assert_error(orlop_trainer_set_reduction(trainer, &bad), ORLOP_INVALID_ARGUMENT, "'rank'");
  fail_each_allocation(try_set, trainer);
  assert_error(orlop_trainer_set_share(trainer, NAN), ORLOP_INVALID_ARGUMENT, "from 0 to 1");

  uint64_t before = state_of(trainer);
  orlop_batch *batch = rows_from(0, 4);
  assert_error(orlop_trainer_step(trainer, batch, NULL, NULL), ORLOP_IO_ERROR, "failed with 7");
  assert_int_equal(state_of(trainer), before);
  assert_ok(orlop_trainer_set_reduction(trainer, NULL));
  assert_ok(orlop_trainer_step(trainer, batch, NULL, NULL));
  orlop_batch_release(batch);
  orlop_trainer_release(trainer);
}

#define WITH_PAIR(test) cmocka_unit_test_setup_teardown(test, make_pair, release_pair)

int main(void) {
  const struct CMUnitTest tests[] = {
      WITH_PAIR(uneven_shares_make_the_whole_batch),
      WITH_PAIR(one_failure_fails_all_and_changes_nothing),
      cmocka_unit_test(reports_bad_calls_and_a_broken_transport),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
