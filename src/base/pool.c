#include "base/pool.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

#include "base/float_mode.h"
#include "base/fork.h"
#include "base/memory.h"
#include "base/system.h"

/* Long enough to bridge the gap between two runs of a busy caller. */
#define SPIN_NANOSECONDS 300000
#define SPINS_PER_YIELD 256

/* The state word holds the job's serial number, the number of workers inside the job, and whether
 * more may enter. The caller waits only for those inside, so a worker that is asleep or has lost
 * its CPU delays nobody. */
#define OPEN UINT64_C(1)
#define ONE_INSIDE UINT64_C(2)
#define INSIDE_MASK UINT64_C(0xfffe)
#define SERIAL_SHIFT 16

/* Each thread starts on its own share of the tasks, so that it meets the data that it touched in
 * the last job, and then helps with the others' shares. */
typedef struct {
  alignas(OL_ALIGNMENT) atomic_size_t next_task;
  size_t end_task;
  ol_pool *pool;
  ol_thread thread;
} member;

struct orlop_thread_pool {
  alignas(OL_ALIGNMENT) _Atomic uint64_t state;
  ol_task_fn *task;
  const void *context;
  ol_float_mode float_mode;
  size_t threads;
  atomic_bool stopping;

  alignas(OL_ALIGNMENT)
      atomic_uint busy; /* 0, or the claim of the process whose thread has the pool */
  atomic_size_t references;
  atomic_int sleepers;
  bool started;
  size_t workers;
  unsigned fork_count;
  ol_mutex mutex;
  ol_condition wake;

  member members[]; /* the first is the caller */
};

/* Returns true on the calls where it gave the CPU to whoever else wants it. */
static bool relax(unsigned *spins) {
  if (++*spins % SPINS_PER_YIELD == 0) {
    ol_yield();
    return true;
  }
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
  return false;
}

static void run_tasks(ol_pool *pool, size_t thread) {
  for (size_t offset = 0; offset < pool->threads; offset++) {
    member *owner = &pool->members[(thread + offset) % pool->threads];
    for (;;) {
      size_t task = atomic_fetch_add_explicit(&owner->next_task, 1, memory_order_relaxed);
      if (task >= owner->end_task) break;
      pool->task(pool->context, task, thread);
    }
  }
}

static bool has_news(ol_pool *pool, uint64_t serial) {
  return atomic_load(&pool->state) >> SERIAL_SHIFT != serial || atomic_load(&pool->stopping);
}

static void wait_for_news(ol_pool *pool, uint64_t serial) {
  uint64_t deadline = ol_monotonic_nanoseconds() + SPIN_NANOSECONDS;
  unsigned spins = 0;
  do {
    if (has_news(pool, serial)) return;
  } while (!relax(&spins) || ol_monotonic_nanoseconds() < deadline);

  ol_lock(&pool->mutex);
  atomic_fetch_add(&pool->sleepers, 1);
  while (!has_news(pool, serial)) ol_wait(&pool->wake, &pool->mutex);
  atomic_fetch_sub(&pool->sleepers, 1);
  ol_unlock(&pool->mutex);
}

static void *work(void *argument) {
  member *self = argument;
  ol_pool *pool = self->pool;
  while (!atomic_load(&pool->stopping)) {
    uint64_t state = atomic_load(&pool->state);
    if (state & OPEN) {
      if (!atomic_compare_exchange_weak(&pool->state, &state, state + ONE_INSIDE)) continue;
      if (ol_get_float_mode() != pool->float_mode) ol_set_float_mode(pool->float_mode);
      run_tasks(pool, (size_t)(self - pool->members));
      atomic_fetch_sub(&pool->state, ONE_INSIDE);
    }
    wait_for_news(pool, state >> SERIAL_SHIFT);
  }
  return NULL;
}

/* Also runs in the child of a fork, where the workers are gone and may have held the mutex. If a
 * thread cannot be made, the others take over its share. */
static void start_workers(ol_pool *pool) {
  pool->mutex = OL_MUTEX_INIT;
  pool->wake = OL_CONDITION_INIT;
  pool->fork_count = ol_fork_count();
  pool->started = true;
  atomic_store(&pool->sleepers, 0);
  atomic_store(&pool->state, 0);

  /* The application's signals belong on its own threads. */
  for (pool->workers = 0; pool->workers + 1 < pool->threads; pool->workers++) {
    member *worker = &pool->members[pool->workers + 1];
    worker->pool = pool;
    if (!ol_thread_start(&worker->thread, work, worker, OL_BLOCKS_SIGNALS)) break;
  }
}

static bool has_workers(const ol_pool *pool) {
  return pool->started && pool->fork_count == ol_fork_count();
}

static void wake_sleepers(ol_pool *pool) {
  if (atomic_load(&pool->sleepers) == 0) return;
  ol_lock(&pool->mutex);
  ol_wake_all(&pool->wake);
  ol_unlock(&pool->mutex);
}

static size_t pool_size(size_t threads) {
  return sizeof(ol_pool) + threads * sizeof(member);
}

ol_status ol_pool_create(int threads, ol_pool **pool) {
  if (threads == 0) threads = ol_cpu_count();
  size_t count = (size_t)OL_MIN(threads, OL_MAX_THREADS);
  *pool = ol_alloc_aligned(pool_size(count));
  if (!*pool) return ol_out_of_memory();
  memset(*pool, 0, pool_size(count));
  (*pool)->threads = count;
  (*pool)->references = 1;
  return NULL;
}

ol_pool *ol_pool_retain(ol_pool *pool) {
  if (pool) atomic_fetch_add(&pool->references, 1);
  return pool;
}

void ol_pool_release(ol_pool *pool) {
  if (!pool || atomic_fetch_sub(&pool->references, 1) != 1) return;
  if (has_workers(pool)) {
    atomic_store(&pool->stopping, true);
    wake_sleepers(pool);
    for (size_t i = 1; i <= pool->workers; i++) ol_thread_join(&pool->members[i].thread);
  }
  ol_free_aligned(pool, pool_size(pool->threads));
}

size_t ol_pool_threads(const ol_pool *pool) {
  return pool ? pool->threads : 1;
}

/* A claim from before a fork is void, since the child lacks the thread that made it. */
static bool claim(ol_pool *pool) {
  unsigned own = ol_fork_count() + 1;
  return atomic_exchange(&pool->busy, own) != own;
}

static size_t share_start(const ol_pool *pool, size_t count, size_t thread) {
  return ol_ceil_div(count * thread, ol_pool_threads(pool));
}

size_t ol_mirrored_task(const ol_pool *pool, size_t count, size_t task) {
  size_t owner = task * ol_pool_threads(pool) / count;
  return share_start(pool, count, owner) + share_start(pool, count, owner + 1) - 1 - task;
}

void ol_parallel_tasks(ol_pool *pool, size_t count, ol_task_fn *task, const void *context) {
  if (count < 2 || ol_pool_threads(pool) == 1 || !claim(pool)) {
    for (size_t i = 0; i < count; i++) task(context, i, 0);
    return;
  }
  if (!has_workers(pool)) start_workers(pool);

  pool->task = task;
  pool->context = context;
  pool->float_mode = ol_get_float_mode();
  for (size_t i = 0; i < pool->threads; i++) {
    member *owner = &pool->members[i];
    atomic_store_explicit(&owner->next_task, share_start(pool, count, i), memory_order_relaxed);
    owner->end_task = share_start(pool, count, i + 1);
  }
  atomic_fetch_add(&pool->state, OL_BIT(SERIAL_SHIFT) | OPEN);
  wake_sleepers(pool);

  run_tasks(pool, 0);
  atomic_fetch_and(&pool->state, ~OPEN);
  unsigned spins = 0;
  while (atomic_load(&pool->state) & INSIDE_MASK) relax(&spins);
  atomic_store_explicit(&pool->busy, 0, memory_order_release);
}

typedef struct {
  size_t count, grain;
  ol_range_fn *range;
  const void *context;
} range_job;

static void run_range(const void *context, size_t task, size_t thread) {
  const range_job *job = context;
  size_t begin = task * job->grain;
  job->range(job->context, begin, OL_MIN(begin + job->grain, job->count), thread);
}

void ol_parallel_ranges(ol_pool *pool, size_t count, size_t grain, ol_range_fn *range,
                        const void *context) {
  range_job job = {count, grain, range, context};
  ol_parallel_tasks(pool, ol_ceil_div(count, grain), run_range, &job);
}
