#include "data/loader.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "base/console.h"
#include "base/cpus.h"
#include "base/memory.h"

#define MOST_WORKERS 8

typedef struct {
  loaded contents;
  bool is_ready;
} slot;

/* Batch n goes into slot n % slot_count. */
struct loader {
  load_fn *load;
  const void *user;
  pthread_t workers[MOST_WORKERS];
  size_t worker_count, slot_count;
  loaded current;

  pthread_mutex_t mutex; /* guards the rest */
  pthread_cond_t changed;
  slot slots[MOST_WORKERS + 1];
  uint64_t next_taken, next_begun, end;
};

static void release(loaded *contents) {
  orlop_batch_release(contents->batch);
  free(contents->problem);
  *contents = (loaded){0};
}

static void *work(void *argument) {
  loader *l = argument;
  pthread_mutex_lock(&l->mutex);
  while (l->next_begun < l->end) {
    if (l->next_begun - l->next_taken == l->slot_count) {
      pthread_cond_wait(&l->changed, &l->mutex);
      continue;
    }
    uint64_t number = l->next_begun++;
    pthread_mutex_unlock(&l->mutex);
    loaded made = {0};
    check(orlop_batch_create(&made.batch));
    l->load(l->user, number, &made);
    pthread_mutex_lock(&l->mutex);
    l->slots[number % l->slot_count] = (slot){made, true};
    pthread_cond_broadcast(&l->changed);
  }
  pthread_mutex_unlock(&l->mutex);
  return NULL;
}

loader *loader_start(load_fn *load, const void *user, uint64_t first, uint64_t end, bool slow) {
  loader *l = allocate(1, sizeof *l);
  size_t workers = slow ? MIN((size_t)usable_cpus(), MOST_WORKERS) : 1;
  *l = (loader){load,
                user,
                .worker_count = workers,
                .slot_count = workers + 1,
                .mutex = PTHREAD_MUTEX_INITIALIZER,
                .changed = PTHREAD_COND_INITIALIZER,
                .next_taken = first,
                .next_begun = first,
                .end = end};
  sigset_t all, callers;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  for (size_t i = 0; i < workers; i++) {
    if (pthread_create(&l->workers[i], NULL, work, l) != 0)
      fail("cannot start a thread to load data");
  }
  pthread_sigmask(SIG_SETMASK, &callers, NULL);
  return l;
}

const loaded *loader_next(loader *l) {
  release(&l->current);
  pthread_mutex_lock(&l->mutex);
  slot *next = &l->slots[l->next_taken % l->slot_count];
  while (!next->is_ready) pthread_cond_wait(&l->changed, &l->mutex);
  l->current = next->contents;
  *next = (slot){0};
  l->next_taken++;
  pthread_cond_broadcast(&l->changed);
  pthread_mutex_unlock(&l->mutex);
  return &l->current;
}

void loader_stop(loader *l) {
  pthread_mutex_lock(&l->mutex);
  l->end = 0;
  pthread_cond_broadcast(&l->changed);
  pthread_mutex_unlock(&l->mutex);
  for (size_t i = 0; i < l->worker_count; i++) pthread_join(l->workers[i], NULL);
  for (size_t i = 0; i < l->slot_count; i++) release(&l->slots[i].contents);
  release(&l->current);
  free(l);
}
