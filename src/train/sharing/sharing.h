/* Undoing what exporters do to weights: they split one in two, merge equal ones, and put them in
 * subgraphs or Constant nodes. The result is an ordinary model, in which each weight is one
 * initializer of the main graph. */
#ifndef OL_TRAIN_SHARING_H
#define OL_TRAIN_SHARING_H

#include "graph/draft.h"
#include "train/notes.h"
#include "train/options.h"

ol_status ol_arrange_weights(const orlop_trainer_options *options, ol_notes *notes,
                             ol_draft *draft);

/* Says which of the weights that train look split or merged. */
ol_status ol_note_sharing(ol_draft *draft, const ol_value_list *parameters, ol_notes *notes);

/* The steps of those two. Each leaves the draft's model finished. */

/* In lift.c. */
ol_status ol_lift_weights(ol_draft *draft, const ol_patterns *trainable, ol_notes *notes);

/* In untie.c. */
ol_status ol_untie_weights(ol_draft *draft, const ol_patterns *patterns, ol_notes *notes);
ol_status ol_note_merged(ol_draft *draft, const ol_value_list *parameters, ol_notes *notes);

/* In tie.c. */
ol_status ol_tie_weights(ol_draft *draft, ol_tie tie);
ol_status ol_note_split(ol_draft *draft, const ol_value_list *parameters, ol_notes *notes);

#endif
