/* Allocations that fail on purpose, for tests. */
#ifndef OL_BASE_FAULTS_H
#define OL_BASE_FAULTS_H

#include "base/common.h"

/* Lets `successes` allocations pass, and fails the next. A negative number switches this off.
 * Returns whether the failure that was last asked for has happened. */
bool ol_fail_allocation_after(long successes);

enum {
  OL_FAULT_LASTS = 1,    /* all later allocations fail too */
  OL_FAULT_IN_ARENAS = 2 /* each block of an arena counts, since any may be the one that grows it */
};

/* A sum of those, for the calls above. It starts as 0. */
void ol_set_fault_flags(unsigned flags);

/* What the allocators ask. */
bool ol_allocation_must_fail(void);
bool ol_arena_block_must_fail(void);

#endif
