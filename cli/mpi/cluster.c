#include "mpi/cluster.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/console.h"
#include "base/cpus.h"
#include "base/format.h"
#include "base/interrupts.h"
#include "base/memory.h"
#include "base/results.h"
#include "base/text.h"
#include "mpi/transport.h"

/* From the folder of the library. */
#define MODULE_PATH "orlop/liborlop_mpi.so"

/* Ranks that fail alike wait this long, so that the leader's message is the only one. */
#define SECONDS_FOR_LEADER 2

static const transport *mpi;
static int rank, local_rank, ranks = 1, neighbours = 1;

/* Of Open MPI, of MPICH and its kin, and of PMIx launchers such as Slurm's. */
static bool is_launched(void) {
  const char *size = getenv("OMPI_COMM_WORLD_SIZE");
  if (!size) size = getenv("PMI_SIZE");
  return size ? !is_same_text(size, "1") : getenv("PMIX_RANK") != NULL;
}

static const transport *load_module(void) {
  Dl_info library;
  const char *slash = dladdr(orlop_version(), &library) ? strrchr(library.dli_fname, '/') : NULL;
  char *path = format_text("%.*s" MODULE_PATH, slash ? (int)(slash + 1 - library.dli_fname) : 0,
                           slash ? library.dli_fname : "");
  void *module = dlopen(path, RTLD_NOW | RTLD_GLOBAL); /* MPI's own plug-ins need its symbols */
  const transport *found = module ? dlsym(module, TRANSPORT_SYMBOL) : NULL;
  if (!found) {
    fail(
        "to train on several ranks, build Orlop where MPI is installed (on Debian, "
        "libopenmpi-dev): %s",
        dlerror());
  }
  free(path);
  return found;
}

static void let_leader_speak(const char *message) {
  sleep(SECONDS_FOR_LEADER);
  say_aside("rank %d has failed", rank);
}

void cluster_join(void) {
  if (!is_launched()) return;
  setenv("TERM", "dumb", 1); /* a launcher gives each rank a terminal, wherever the output goes */
  mpi = load_module();
  mpi->join(&rank, &ranks, &neighbours, &local_rank);
  if (is_leader()) return;
  results_drop();
  say_to(TO_NOWHERE);
  before_failing(let_leader_speak);
}

void cluster_leave(void) {
  if (mpi) mpi->leave();
}

size_t cluster_rank(void) {
  return (size_t)rank;
}

size_t cluster_local_rank(void) {
  return (size_t)local_rank;
}

size_t cluster_size(void) {
  return (size_t)ranks;
}

bool is_leader(void) {
  return rank == 0;
}

/* A launcher may have bound each rank to its part already. */
int cluster_threads(void) {
  if (neighbours == 1) return 0;
  long part = MAX(sysconf(_SC_NPROCESSORS_ONLN) / neighbours, 1);
  return (int)MIN(part, usable_cpus());
}

void cluster_sum(double *numbers, size_t count) {
  if (mpi) mpi->sum(numbers, count);
}

bool cluster_is_interrupted(void) {
  double interrupted = is_interrupted();
  cluster_sum(&interrupted, 1);
  if (interrupted > 0) note_interrupt();
  return interrupted > 0;
}

void cluster_connect(orlop_trainer *trainer) {
  if (ranks == 1) return;
  void *state = NULL;
  size_t size = 0;
  if (is_leader()) check(orlop_trainer_save_buffer(trainer, 0, &state, &size));
  mpi->broadcast(&size, sizeof size);
  if (is_leader()) {
    mpi->broadcast(state, size);
    orlop_free(state);
  } else {
    state = allocate(size, 1);
    mpi->broadcast(state, size);
    check(orlop_trainer_load_buffer(trainer, 0, state, size));
    free(state);
  }
  orlop_reduction reduction = {sizeof reduction, mpi->start_sum, mpi->wait_for_sums,
                               .rank = cluster_rank(), .ranks = cluster_size()};
  check(orlop_trainer_set_reduction(trainer, &reduction));
}
