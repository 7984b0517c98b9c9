/* How a new weight is drawn: PyTorch's default for the layer that reads it. */
#ifndef OL_TRAIN_DISTRIBUTIONS_H
#define OL_TRAIN_DISTRIBUTIONS_H

#include "graph/model.h"

typedef struct {
  enum { OL_UNDECIDED, OL_FILLED, OL_UNIFORM, OL_STANDARD_NORMAL } kind;
  float number; /* to fill with, or the bound on both sides of zero */
} ol_distribution;

/* For a runnable model that has been checked. The result is indexed by id, decided for every
 * initializer, and lies in `arena`. NULL if memory ran out. */
ol_distribution *ol_find_distributions(const ol_model *model, ol_arena *arena);

/* Fills a float32 tensor. Only `name` and `seed` decide its numbers. */
void ol_draw(ol_distribution d, const char *name, uint64_t seed, ol_tensor *tensor);

#endif
