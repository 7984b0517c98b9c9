#include "base/thread.h"

#include <sched.h>
#include <signal.h>
#include <time.h>

void ol_lock(ol_mutex *mutex) {
  pthread_mutex_lock(mutex);
}

void ol_unlock(ol_mutex *mutex) {
  pthread_mutex_unlock(mutex);
}

void ol_wait(ol_condition *condition, ol_mutex *mutex) {
  pthread_cond_wait(condition, mutex);
}

void ol_wake_one(ol_condition *condition) {
  pthread_cond_signal(condition);
}

void ol_wake_all(ol_condition *condition) {
  pthread_cond_broadcast(condition);
}

void ol_once(ol_once_flag *flag, void (*function)(void)) {
  pthread_once(flag, function);
}

bool ol_thread_start(ol_thread *thread, ol_thread_fn *run, void *argument,
                     ol_thread_signals signals) {
  sigset_t blocked, callers;
  sigemptyset(&blocked);
  if (signals == OL_BLOCKS_SIGNALS) sigfillset(&blocked);
  pthread_sigmask(SIG_BLOCK, &blocked, &callers);
  bool has_started = pthread_create(thread, NULL, run, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &callers, NULL);
  return has_started;
}

void ol_thread_join(ol_thread *thread) {
  pthread_join(*thread, NULL);
}

void ol_thread_detach(ol_thread *thread) {
  pthread_detach(*thread);
}

bool ol_thread_is_current(const ol_thread *thread) {
  return pthread_equal(*thread, pthread_self());
}

void ol_yield(void) {
  sched_yield();
}

bool ol_sleep(uint64_t nanoseconds) {
  struct timespec time = {(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
  return nanosleep(&time, NULL) == 0;
}

void ol_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
  pthread_atfork(before, in_parent, in_child);
}
