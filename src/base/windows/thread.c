#include "base/thread.h"

#include <process.h>

#include "base/system.h"
#include "base/windows/win32.h"

/* As on Linux, and not whatever the program was linked with. It is only reserved. */
#define STACK_SIZE (8U << 20)

void ol_lock(ol_mutex *mutex) {
  AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void ol_unlock(ol_mutex *mutex) {
  ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

void ol_wait(ol_condition *condition, ol_mutex *mutex) {
  SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex, INFINITE, 0);
}

void ol_wake_one(ol_condition *condition) {
  WakeConditionVariable((CONDITION_VARIABLE *)condition);
}

void ol_wake_all(ol_condition *condition) {
  WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

void ol_once(ol_once_flag *flag, void (*function)(void)) {
  BOOL is_first;
  if (!InitOnceBeginInitialize((INIT_ONCE *)flag, 0, &is_first, NULL) || !is_first) return;
  function();
  InitOnceComplete((INIT_ONCE *)flag, 0, NULL);
}

static unsigned WINAPI enter(void *argument) {
  const ol_thread *thread = argument;
  thread->run(thread->argument);
  return 0;
}

bool ol_thread_start(ol_thread *thread, ol_thread_fn *run, void *argument,
                     ol_thread_signals signals) {
  *thread = (ol_thread){.run = run, .argument = argument};
  uintptr_t handle =
      _beginthreadex(NULL, STACK_SIZE, enter, thread, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
  thread->handle = (HANDLE)handle; /* NOLINT(performance-no-int-to-ptr): the call's own types */
  return thread->handle != NULL;
}

void ol_thread_join(ol_thread *thread) {
  WaitForSingleObject(thread->handle, INFINITE);
  CloseHandle(thread->handle);
}

void ol_thread_detach(ol_thread *thread) {
  CloseHandle(thread->handle);
}

bool ol_thread_is_current(const ol_thread *thread) {
  return GetThreadId(thread->handle) == GetCurrentThreadId();
}

void ol_yield(void) {
  SwitchToThread();
}

/* Sleep counts in the scheduler's ticks, and may return up to one early. */
bool ol_sleep(uint64_t nanoseconds) {
  uint64_t now = ol_monotonic_nanoseconds();
  for (uint64_t end = now + nanoseconds; now < end; now = ol_monotonic_nanoseconds())
    Sleep((DWORD)OL_MIN(ol_ceil_div(end - now, 1000000), INFINITE - 1));
  return true;
}

void ol_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {}
