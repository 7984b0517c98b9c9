/* The inputs and labels of one step. A zeroed batch is empty. */
#ifndef OL_TRAIN_BATCH_H
#define OL_TRAIN_BATCH_H

#include "runtime/feeds.h"

struct orlop_batch {
  ol_arena arena;
  OL_LIST(const char *) names;
  OL_LIST(ol_tensor *) inputs; /* references */
  ol_map places;               /* from each name to its index, as a size_t */
  OL_LIST(ol_tensor *) labels; /* references, or NULL for those that are not set */
};

typedef orlop_batch ol_batch;

ol_status ol_batch_set_input(ol_batch *batch, const char *name, ol_tensor *tensor);
ol_status ol_batch_set_labels(ol_batch *batch, size_t index, ol_tensor *tensor);

/* NULL if there is none of that name. */
ol_tensor **ol_batch_find(const ol_batch *batch, const char *name);

/* Releases all that it holds, and leaves it empty. */
void ol_batch_clear(ol_batch *batch);

static inline ol_feeds ol_batch_feeds(const ol_batch *batch) {
  return (ol_feeds){batch->names.items, batch->inputs.items, batch->inputs.count};
}

#endif
