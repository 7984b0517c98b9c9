/* What Dropout shares with a gradient that a model spells out. */
#ifndef OL_OPS_NN_DROPOUT_H
#define OL_OPS_NN_DROPOUT_H

#include "graph/builder.h"

/* What a Dropout with these inputs, which may be NULL, does to `x` once it has drawn `mask`. That
 * is linear, and so also its gradient. */
ol_value *ol_drop_by_mask(ol_builder *b, ol_value *x, ol_value *mask, ol_value *ratio,
                          ol_value *training_mode);

#endif
