#include "base/faults.h"

#include <stdatomic.h>

static atomic_bool is_armed;
static atomic_long successes_left = -1;
static atomic_uint fault_flags;

bool ol_fail_allocation_after(long successes) {
  bool has_failed = atomic_exchange(&successes_left, successes) < 0;
  atomic_store(&is_armed, successes >= 0);
  return has_failed;
}

void ol_set_fault_flags(unsigned flags) {
  atomic_store(&fault_flags, flags);
}

bool ol_allocation_must_fail(void) {
  if (!atomic_load_explicit(&is_armed, memory_order_relaxed)) return false;
  long left = atomic_fetch_sub(&successes_left, 1);
  return left == 0 || (left < 0 && (atomic_load(&fault_flags) & OL_FAULT_LASTS));
}

bool ol_arena_block_must_fail(void) {
  unsigned flags = atomic_load_explicit(&fault_flags, memory_order_relaxed);
  return (flags & OL_FAULT_IN_ARENAS) && ol_allocation_must_fail();
}
