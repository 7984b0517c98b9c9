/* Which weights the loss's gradient reaches, found before any data is given. */
#ifndef OL_TRAIN_SELECTION_REACH_H
#define OL_TRAIN_SELECTION_REACH_H

#include "train/selection/selection.h"

/* Drops the parameters that get no gradient, and notes why for those that the loss depends on.
 * Fails with a list of the operators on the way that cannot be differentiated. */
ol_status ol_keep_reached(const ol_engine *engine, const ol_objective *objective, ol_notes *notes,
                          ol_selection *selection);

#endif
