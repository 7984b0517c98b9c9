/* Batches for a model that was exported for one sample at a time. */
#ifndef CLI_MODELS_BATCHING_H
#define CLI_MODELS_BATCHING_H

#include "data/dataset.h"

/* Chooses the set's batch size. A model that fixes it at 1 first gets a dynamic one, provided that
 * a trial batch then has the results of its samples alone; that replaces *model, and the set's. The
 * result is NULL, or a note to free that says so, or why not. */
char *choose_batches(orlop_model **model, dataset *set, const options *given);

#endif
