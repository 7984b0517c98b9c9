/* Locks that the child of a fork can take, whatever its parent's other threads were doing. */
#ifndef OL_BASE_FORK_H
#define OL_BASE_FORK_H

#include "base/system.h"

/* Differs between a process and each child that it forks after the first call. */
unsigned ol_fork_count(void);

/* Locks the object at an address. A fork waits until no object is locked, so its child finds each
 * whole. Objects share a few mutexes: hold one briefly, and meanwhile take no other lock and call
 * no user's code. */
void ol_lock_object(const void *object);
void ol_unlock_object(const void *object);

/* For long work that must not overlap, but leaves nothing half done if it never ends. A child gets
 * its turn even if a thread of its parent had it. Starts zeroed. */
typedef struct {
  ol_mutex mutex;
  bool is_made;
  unsigned fork_count;
} ol_turn;

void ol_take_turn(ol_turn *turn);
void ol_end_turn(ol_turn *turn);

#endif
