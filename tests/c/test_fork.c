/* Forking while another thread holds what the child will need. */
#include <sched.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fork.h"
#include "base/pool.h"
#include "support.h"

enum { SECONDS_TO_HANG = 20 };

static atomic_bool is_inside, may_leave;

static void stay_inside(void) {
  atomic_store(&is_inside, true);
  while (!atomic_load(&may_leave)) sched_yield();
}

/* Runs `in_child` in a child that is forked once `other` is inside. */
static void fork_beside(void *(*other)(void *), bool (*in_child)(void *), void *shared) {
  atomic_store(&is_inside, false);
  atomic_store(&may_leave, false);
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, other, shared), 0);
  while (!atomic_load(&is_inside)) sched_yield();
  pid_t child = fork();
  if (child == 0) {
    alarm(SECONDS_TO_HANG);
    _exit(in_child(shared) ? 0 : 1);
  }
  atomic_store(&may_leave, true);
  assert_int_equal(pthread_join(thread, NULL), 0);
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

static void *change_slowly(void *object) {
  atomic_int *changes = object;
  ol_lock_object(object);
  ++*changes;
  atomic_store(&is_inside, true);
  usleep(100000);
  ++*changes;
  ol_unlock_object(object);
  stay_inside(); /* to ThreadSanitizer, a thread that had ended would be the child's leak */
  return NULL;
}

static bool finds_it_whole(void *object) {
  ol_lock_object(object);
  return *(atomic_int *)object == 2;
}

static void test_a_fork_waits_for_a_locked_object(void **state) {
  atomic_int changes = 0;
  fork_beside(change_slowly, finds_it_whole, &changes);
}

static void *keep_the_turn(void *turn) {
  ol_take_turn(turn);
  stay_inside();
  ol_end_turn(turn);
  return NULL;
}

static bool gets_the_turn(void *turn) {
  ol_take_turn(turn);
  return true;
}

static void test_a_child_gets_its_turn(void **state) {
  ol_turn turn = {0};
  fork_beside(keep_the_turn, gets_the_turn, &turn);
}

static atomic_int tasks_begun;

/* The two tasks can end only if they run at once. */
static void meet(const void *stays, size_t task, size_t thread) {
  atomic_fetch_add(&tasks_begun, 1);
  while (atomic_load(&tasks_begun) < 2) sched_yield();
  if (*(const bool *)stays) stay_inside();
}

static void *keep_the_pool(void *pool) {
  ol_parallel_tasks(pool, 2, meet, &(bool){true});
  return NULL;
}

static bool has_two_threads(void *pool) {
  atomic_store(&tasks_begun, 0);
  ol_parallel_tasks(pool, 2, meet, &(bool){false});
  return true;
}

static void test_a_child_gets_the_threads_of_a_busy_pool(void **state) {
#if defined(__SANITIZE_THREAD__) || defined(OL_UNDER_QEMU)
  skip(); /* neither allows new threads after a fork */
#endif
  ol_pool *pool;
  assert_ok(ol_pool_create(2, &pool));
  fork_beside(keep_the_pool, has_two_threads, pool);
  ol_pool_release(pool);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_a_fork_waits_for_a_locked_object),
      cmocka_unit_test(test_a_child_gets_its_turn),
      cmocka_unit_test(test_a_child_gets_the_threads_of_a_busy_pool),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
