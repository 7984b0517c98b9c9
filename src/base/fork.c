#include "base/fork.h"

#include <stdalign.h>
#include <stdatomic.h>

#include "base/hash.h"
#include "base/memory.h"

static struct {
  alignas(OL_ALIGNMENT) ol_mutex mutex;
} stripes[32];

static atomic_uint fork_count;

static void lock_all(void) {
  for (size_t i = 0; i < OL_COUNT(stripes); i++) ol_lock(&stripes[i].mutex);
}

static void unlock_all(void) {
  for (size_t i = 0; i < OL_COUNT(stripes); i++) ol_unlock(&stripes[i].mutex);
}

static void begin_child(void) {
  atomic_fetch_add(&fork_count, 1);
  unlock_all();
}

static void set_up(void) {
  for (size_t i = 0; i < OL_COUNT(stripes); i++) stripes[i].mutex = OL_MUTEX_INIT;
  ol_on_fork(lock_all, unlock_all, begin_child);
}

static void watch_forks(void) {
  static ol_once_flag once = OL_ONCE_INITIALIZER;
  ol_once(&once, set_up);
}

unsigned ol_fork_count(void) {
  watch_forks();
  return atomic_load(&fork_count);
}

static ol_mutex *mutex_of(const void *object) {
  return &stripes[ol_mix((uintptr_t)object) % OL_COUNT(stripes)].mutex;
}

void ol_lock_object(const void *object) {
  watch_forks();
  ol_lock(mutex_of(object));
}

void ol_unlock_object(const void *object) {
  ol_unlock(mutex_of(object));
}

void ol_take_turn(ol_turn *turn) {
  unsigned forks = ol_fork_count();
  ol_lock_object(turn);
  if (!turn->is_made || turn->fork_count != forks) *turn = (ol_turn){OL_MUTEX_INIT, true, forks};
  ol_unlock_object(turn);
  ol_lock(&turn->mutex);
}

void ol_end_turn(ol_turn *turn) {
  ol_unlock(&turn->mutex);
}
