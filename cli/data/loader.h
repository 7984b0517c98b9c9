/* Threads that make batches ahead of their use. */
#ifndef CLI_DATA_LOADER_H
#define CLI_DATA_LOADER_H

#include <stdbool.h>

#include "orlop.h"

typedef struct {
  orlop_batch *batch;
  char *problem; /* NULL, or why it is not whole */
  size_t count;  /* of its samples, without any that only fill it up */
  double share;  /* of a batch that several processes divide */
} loaded;

/* Fills the empty batch with this number. Several calls run at once. */
typedef void load_fn(const void *user, uint64_t number, loaded *out);

typedef struct loader loader;

/* For the batches from `first` to before `end`. Only `slow` ones get more than one thread. */
loader *loader_start(load_fn *load, const void *user, uint64_t first, uint64_t end, bool slow);

/* Waits for the next, which is the caller's until it asks again. There must be one. */
const loaded *loader_next(loader *l);

void loader_stop(loader *l);

#endif
