/* Threads, and what they wait on. Mutexes and conditions need no destroying. */
#ifndef OL_BASE_THREAD_H
#define OL_BASE_THREAD_H

#include "base/common.h"
#include "base/platform.h"

/* For assigning; a static one takes OL_MUTEX_INITIALIZER. */
#define OL_MUTEX_INIT ((ol_mutex)OL_MUTEX_INITIALIZER)
#define OL_CONDITION_INIT ((ol_condition)OL_CONDITION_INITIALIZER)

void ol_lock(ol_mutex *mutex);
void ol_unlock(ol_mutex *mutex);

/* May return for no reason. */
void ol_wait(ol_condition *condition, ol_mutex *mutex);
void ol_wake_one(ol_condition *condition);
void ol_wake_all(ol_condition *condition);

/* `flag` is static, and starts as OL_ONCE_INITIALIZER. */
void ol_once(ol_once_flag *flag, void (*function)(void));

typedef void *ol_thread_fn(void *argument);
typedef enum { OL_TAKES_SIGNALS, OL_BLOCKS_SIGNALS } ol_thread_signals;

/* False if the system cannot. `thread` must stay where it is until `run` has begun. */
bool ol_thread_start(ol_thread *thread, ol_thread_fn *run, void *argument,
                     ol_thread_signals signals);

/* Each thread needs one of these two. */
void ol_thread_join(ol_thread *thread);
void ol_thread_detach(ol_thread *thread);

bool ol_thread_is_current(const ol_thread *thread);

/* Gives the CPU to whoever else wants it. */
void ol_yield(void);

/* Waits at least so long, unless it returns false. */
bool ol_sleep(uint64_t nanoseconds);

/* Has functions called around each fork, on a system that has such a thing. */
void ol_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

#endif
