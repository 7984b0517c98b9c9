/* Jobs that run in the background, in the order in which they came. Threads start as they are
 * needed. Unlike the pool's they block no signal, as jobs call back into runtimes that need them.
 */
#ifndef OL_BASE_QUEUE_H
#define OL_BASE_QUEUE_H

#include "base/status.h"

typedef struct ol_queue ol_queue;

/* Lies in the caller's own struct, which `run` may free. */
typedef struct ol_job {
  void (*run)(struct ol_job *self);
  struct ol_job *next;
} ol_job;

ol_status ol_queue_create(size_t most_threads, ol_queue **queue);

/* Any thread may call this, and so may a job. If it fails, the job never runs. */
ol_status ol_queue_add(ol_queue *queue, ol_job *job);

/* Waits for all jobs and threads. A job may call this too, and its own thread then ends after it.
 * Accepts NULL. */
void ol_queue_destroy(ol_queue *queue);

#endif
