/* The thread pool. Workers start on first use, spin briefly between jobs and then sleep. A pool
 * keeps working in the child of a fork. */
#ifndef OL_BASE_POOL_H
#define OL_BASE_POOL_H

#include "base/status.h"

#define OL_MAX_THREADS 1024

typedef orlop_thread_pool ol_pool;

/* `threads` counts the caller; 0 stands for ol_cpu_count. */
ol_status ol_pool_create(int threads, ol_pool **pool);

/* Both accept NULL. The workers are joined when the last reference goes. */
ol_pool *ol_pool_retain(ol_pool *pool);
void ol_pool_release(ol_pool *pool);

/* Everything below accepts a NULL pool, which has one thread. */
size_t ol_pool_threads(const ol_pool *pool);

/* `thread` is below ol_pool_threads and distinct among the tasks of one job that run at once, so
 * that it can index scratch memory. Results must never depend on it. */
typedef void ol_task_fn(const void *context, size_t task, size_t thread);

/* Runs tasks 0 to count - 1 in the caller's floating-point mode, and waits for them. If another job
 * has the pool, the caller runs them all itself. */
void ol_parallel_tasks(ol_pool *pool, size_t count, ol_task_fn *task, const void *context);

/* Each thread starts on its own share of the tasks. This is the one as far from its share's end as
 * `task` is from the start. */
size_t ol_mirrored_task(const ol_pool *pool, size_t count, size_t task);

typedef void ol_range_fn(const void *context, size_t begin, size_t end, size_t thread);

/* Covers [0, count) with ranges of `grain` items, the last of which may be shorter. The ranges do
 * not depend on the number of threads. */
void ol_parallel_ranges(ol_pool *pool, size_t count, size_t grain, ol_range_fn *range,
                        const void *context);

/* How many simple element operations make a task that is worth handing to another thread. */
#define OL_TASK_ELEMENTS ((size_t)16384)

/* The grain for items that each cost `item_elements` such operations. */
static inline size_t ol_grain(size_t item_elements) {
  return item_elements ? ol_ceil_div(OL_TASK_ELEMENTS, item_elements) : OL_TASK_ELEMENTS;
}

#endif
