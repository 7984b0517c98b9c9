/* Where and when a run is saved, and how it is taken up again. */
#ifndef CLI_CHECKPOINTS_H
#define CLI_CHECKPOINTS_H

#include "training/job.h"

typedef struct {
  char *path;
  bool is_regular;     /* otherwise only an interrupt saves */
  const char *source;  /* the file to resume from, or NULL */
  char *changes;       /* from the run that was resumed, a line each, or NULL */
  uint64_t saved_step; /* when the last was saved, or else training began */
  double saved_time;
} checkpoints;

/* Chooses the files, and fails if saving could destroy one. */
checkpoints checkpoints_plan(const job *j);
void checkpoints_release(checkpoints *c);

/* Loads the source, if there is one, and passes the state on to the other ranks. `typed` are the
 * flags without the defaults of job.given. */
void checkpoints_resume(checkpoints *c, job *j, const options *typed);

void checkpoints_print(const checkpoints *c, const job *j);

/* Call this before the first batch, and then the others as their names say. */
void checkpoints_start(checkpoints *c, const job *j);
void checkpoints_after_batch(checkpoints *c, const job *j);
void checkpoints_after_epoch(checkpoints *c, const job *j);

/* Saves, says how to go on, and ends the program. */
_Noreturn void checkpoints_after_interrupt(checkpoints *c, const job *j);
_Noreturn void checkpoints_after_failure(checkpoints *c, const job *j, const char *problem);

#endif
