/* What the MPI module gives the program. Both are built together, so this is no public interface.
 */
#ifndef CLI_MPI_TRANSPORT_H
#define CLI_MPI_TRANSPORT_H

#include <stddef.h>

/* Any failure ends the whole job. */
typedef struct {
  /* `neighbours` counts the ranks on this machine, and `local_rank` is this one's among them. */
  void (*join)(int *rank, int *ranks, int *neighbours, int *local_rank);
  void (*leave)(void);

  void (*broadcast)(void *bytes, size_t size); /* from rank 0 */
  void (*sum)(double *numbers, size_t count);

  /* As orlop_reduction wants them. */
  int (*start_sum)(void *user, float *numbers, size_t count);
  int (*wait_for_sums)(void *user);
} transport;

#define TRANSPORT_SYMBOL "orlop_mpi_transport"

#endif
