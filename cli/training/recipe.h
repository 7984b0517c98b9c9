/* How a run trains, kept in its checkpoints so that it cannot be resumed as another by mistake. */
#ifndef CLI_RECIPE_H
#define CLI_RECIPE_H

#include "training/job.h"

/* Puts the recipe among the trainer's properties. */
void recipe_record(const job *j);

/* For a trainer that was just loaded from `path`: fails if its recipe differs from the job's. Only
 * --lr, --epochs and --steps may, and where `typed` lacks those, the job takes the checkpoint's.
 * Returns what changes, a line each, which the caller frees. */
char *recipe_reconcile(job *j, const options *typed, const char *path);

#endif
