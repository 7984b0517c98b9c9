/* The ranks of an MPI job. Without a launcher there is one, and these do nothing. Rank 0 leads: it
 * alone prints and writes files. */
#ifndef CLI_MPI_CLUSTER_H
#define CLI_MPI_CLUSTER_H

#include <stdbool.h>

#include "orlop.h"

void cluster_join(void);
void cluster_leave(void);

size_t cluster_rank(void);
size_t cluster_local_rank(void); /* among those on this machine */
size_t cluster_size(void);
bool is_leader(void);

/* A rank's part of the machine's CPUs, or 0 for all that it may use. */
int cluster_threads(void);

/* All ranks must call each of these together. */

void cluster_sum(double *numbers, size_t count);

/* Whether any rank is interrupted, in which case all are from now on. */
bool cluster_is_interrupted(void);

/* Gives each trainer the leader's state, and has it sum its gradients with the others'. */
void cluster_connect(orlop_trainer *trainer);

#endif
