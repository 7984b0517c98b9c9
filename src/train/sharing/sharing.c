#include "train/sharing/sharing.h"

ol_status ol_arrange_weights(const orlop_trainer_options *options, ol_notes *notes,
                             ol_draft *draft) {
  OL_TRY(ol_lift_weights(draft, &options->trainable, notes));
  OL_TRY(ol_untie_weights(draft, &options->untied, notes));
  for (size_t i = 0; i < options->ties.count; i++)
    OL_TRY(ol_tie_weights(draft, options->ties.items[i]));
  return NULL;
}

ol_status ol_note_sharing(ol_draft *draft, const ol_value_list *parameters, ol_notes *notes) {
  OL_TRY(ol_note_split(draft, parameters, notes));
  return ol_note_merged(draft, parameters, notes);
}
