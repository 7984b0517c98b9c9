/* The transport over MPI. It is a module of its own, so that the program needs MPI only under a
 * launcher.
 *
 * MPI moves a sum on only while someone calls it. So a thread looks in now and then, while the
 * trainer's own computes. One that blocked in MPI would spin, and take that one's core. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>

#include "mpi/transport.h"

/* MPI counts in int. */
#define LARGEST_MESSAGE ((size_t)1 << 28)
#define NANOSECONDS_BETWEEN_LOOKS 200000

/* It guards the rest, and each call of MPI. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_t helper;
static bool has_helper, is_leaving;
static MPI_Request *requests;
static int request_count, requests_done;

static void *help(void *unused) {
  pthread_mutex_lock(&mutex);
  while (!is_leaving) {
    if (requests_done == request_count) {
      pthread_cond_wait(&changed, &mutex);
      continue;
    }
    int is_done;
    MPI_Test(&requests[requests_done], &is_done, MPI_STATUS_IGNORE);
    requests_done += is_done;
    pthread_mutex_unlock(&mutex);
    if (!is_done) nanosleep(&(struct timespec){.tv_nsec = NANOSECONDS_BETWEEN_LOOKS}, NULL);
    pthread_mutex_lock(&mutex);
  }
  pthread_mutex_unlock(&mutex);
  return NULL;
}

static void join(int *rank, int *ranks, int *neighbours, int *local_rank) {
  int level;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, rank);
  MPI_Comm_size(MPI_COMM_WORLD, ranks);
  MPI_Comm machine;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_size(machine, neighbours);
  MPI_Comm_rank(machine, local_rank);
  MPI_Comm_free(&machine);

  sigset_t all, callers;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  has_helper = level >= MPI_THREAD_SERIALIZED && pthread_create(&helper, NULL, help, NULL) == 0;
  pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

static void leave(void) {
  pthread_mutex_lock(&mutex);
  is_leaving = true;
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
  if (has_helper) pthread_join(helper, NULL);
  free((void *)requests);
  MPI_Finalize();
}

static int next_count(size_t done, size_t total) {
  return (int)(total - done < LARGEST_MESSAGE ? total - done : LARGEST_MESSAGE);
}

static void broadcast(void *bytes, size_t size) {
  pthread_mutex_lock(&mutex);
  for (size_t done = 0; done < size; done += LARGEST_MESSAGE) {
    MPI_Bcast((char *)bytes + done, next_count(done, size), MPI_BYTE, 0, MPI_COMM_WORLD);
  }
  pthread_mutex_unlock(&mutex);
}

static void sum(double *numbers, size_t count) {
  pthread_mutex_lock(&mutex);
  MPI_Allreduce(MPI_IN_PLACE, numbers, (int)count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  pthread_mutex_unlock(&mutex);
}

static int start_sum(void *user, float *numbers, size_t count) {
  pthread_mutex_lock(&mutex);
  for (size_t done = 0; done < count; done += LARGEST_MESSAGE) {
    MPI_Request *more =
        (MPI_Request *)realloc((void *)requests, (size_t)(request_count + 1) * sizeof(MPI_Request));
    if (!more) {
      MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
      abort();
    }
    requests = more;
    MPI_Iallreduce(MPI_IN_PLACE, numbers + done, next_count(done, count), MPI_FLOAT, MPI_SUM,
                   MPI_COMM_WORLD, &requests[request_count++]);
  }
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
  return 0;
}

static int wait_for_sums(void *user) {
  pthread_mutex_lock(&mutex);
  for (; requests_done < request_count; requests_done++) {
    MPI_Wait(&requests[requests_done], MPI_STATUS_IGNORE);
  }
  request_count = requests_done = 0;
  pthread_mutex_unlock(&mutex);
  return 0;
}

__attribute__((visibility("default")))
const transport orlop_mpi_transport = {join, leave, broadcast, sum, start_sum, wait_for_sums};
