/* The loss's terms, matched with the values of a model. */
#ifndef OL_TRAIN_LOSS_OBJECTIVE_H
#define OL_TRAIN_LOSS_OBJECTIVE_H

#include "train/notes.h"
#include "train/options.h"

typedef struct {
  orlop_loss loss; /* with references of its own, and no `output` */
  ol_value *prediction;
  ol_value *logits;    /* what a built-in loss reads in its place, or NULL */
  bool is_probability; /* whether such a loss has to work the logits out from the prediction */
  bool is_summed;      /* whether a loss in the model is its elements' sum, and not their mean */
  ol_value **graph_inputs; /* for each input of a loss graph: what it reads, or NULL for labels */
} ol_term;

typedef struct {
  ol_arena arena;
  OL_LIST(ol_term) terms;
  OL_LIST(const char *) labels;
  ol_value_list wanted; /* all of the model's values that the terms read */
  size_t external_count;
} ol_objective;

/* For a runnable model. Release the objective even if this fails. */
ol_status ol_objective_init(ol_objective *objective, const ol_model *model,
                            const orlop_trainer_options *options, ol_notes *notes);
void ol_objective_release(ol_objective *objective);

/* Checks a batch's labels, of which there is a place for each of the objective's, and adds to `key`
 * what a program relies on. */
ol_status ol_check_labels(const ol_objective *objective, ol_tensor *const *labels, ol_hash *key);

/* Adds the labels as the next inputs, and returns the sum of the terms that are not external. */
ol_value *ol_emit_objective(ol_builder *b, const ol_objective *objective, ol_tensor *const *labels,
                            ol_value *const *mapped);

#endif
