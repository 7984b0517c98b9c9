/* What the random operators share. */
#ifndef OL_OPS_RANDOM_SEED_H
#define OL_OPS_RANDOM_SEED_H

#include "base/random.h"
#include "ops/common.h"

/* The integer attribute "salt" for the node that draws, which mixes it into each run's seed. It
 * follows from the `seed` attribute of `node`. Without that, it follows from the default seed
 * or else is new for each program of a session, and is fixed for a trainer, which has a seed of its
 * own. */
ol_attr ol_salt_attr(ol_builder *b, const ol_node *node);

/* For the whole process. */
void ol_set_default_seed(uint64_t seed);

#endif
