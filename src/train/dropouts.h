/* Exporters spell stochastic depth and channel dropout out as (uniform < p) / p, which has no mode.
 * That is a Dropout of ones, and as such it switches with the others and is off in the export. */
#ifndef OL_TRAIN_DROPOUTS_H
#define OL_TRAIN_DROPOUTS_H

#include "graph/draft.h"

/* Replaces those of the main graph, and leaves the draft's model finished. */
ol_status ol_restore_dropouts(ol_draft *draft);

#endif
