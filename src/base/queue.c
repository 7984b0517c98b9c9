#include "base/queue.h"

#include "base/library.h"
#include "base/memory.h"
#include "base/system.h"

typedef struct {
  ol_queue *queue;
  ol_thread thread;
  bool *queue_is_gone; /* on its own stack; only its own thread uses this */
} worker;

struct ol_queue {
  ol_mutex mutex;
  ol_condition wake;
  ol_job *first, *last;
  size_t waiting_jobs, idle_workers, worker_count, most_workers;
  bool is_closing;
  worker workers[];
};

ol_status ol_queue_create(size_t most_threads, ol_queue **queue) {
  *queue = ol_alloc(1, sizeof **queue + most_threads * sizeof(worker));
  if (!*queue) return ol_out_of_memory();
  (*queue)->mutex = OL_MUTEX_INIT;
  (*queue)->wake = OL_CONDITION_INIT;
  (*queue)->most_workers = most_threads;
  return NULL;
}

/* Waits for a job. NULL once the queue is closing and empty. */
static ol_job *take_job(ol_queue *queue) {
  ol_lock(&queue->mutex);
  queue->idle_workers++;
  while (!queue->first && !queue->is_closing) ol_wait(&queue->wake, &queue->mutex);
  queue->idle_workers--;
  ol_job *job = queue->first;
  if (job) {
    queue->first = job->next;
    queue->waiting_jobs--;
  }
  ol_unlock(&queue->mutex);
  return job;
}

static void *work(void *argument) {
  worker *self = argument;
  bool queue_is_gone = false;
  self->queue_is_gone = &queue_is_gone;
  for (ol_job *job; (job = take_job(self->queue));) {
    job->run(job);
    if (queue_is_gone) return NULL;
  }
  self->queue_is_gone = NULL;
  return NULL;
}

static void start_worker(ol_queue *queue) {
  worker *added = &queue->workers[queue->worker_count];
  added->queue = queue;
  if (ol_thread_start(&added->thread, work, added, OL_TAKES_SIGNALS)) queue->worker_count++;
}

ol_status ol_queue_add(ol_queue *queue, ol_job *job) {
  ol_lock(&queue->mutex);
  bool all_are_busy = queue->waiting_jobs >= queue->idle_workers;
  if (all_are_busy && queue->worker_count < queue->most_workers && !queue->is_closing)
    start_worker(queue);
  bool has_workers = queue->worker_count > 0;
  if (has_workers) {
    job->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = job;
    queue->last = job;
    queue->waiting_jobs++;
    ol_wake_one(&queue->wake);
  }
  ol_unlock(&queue->mutex);
  return has_workers ? NULL : ol_error(ORLOP_OUT_OF_MEMORY, "the system cannot start a thread");
}

/* A thread cannot wait for itself, so nothing will know when it has left this code. The library
 * therefore stays loaded for good. */
static void abandon(worker *self) {
  static const char anchor;
  (void)ol_library_pin(&anchor);
  *self->queue_is_gone = true;
  ol_thread_detach(&self->thread);
}

void ol_queue_destroy(ol_queue *queue) {
  if (!queue) return;
  ol_lock(&queue->mutex);
  queue->is_closing = true;
  ol_wake_all(&queue->wake);
  ol_unlock(&queue->mutex);
  for (size_t i = 0; i < queue->worker_count; i++) {
    worker *each = &queue->workers[i];
    if (ol_thread_is_current(&each->thread)) {
      abandon(each);
    } else {
      ol_thread_join(&each->thread);
    }
  }
  for (ol_job *job; (job = take_job(queue));) job->run(job);
  ol_free(queue);
}
