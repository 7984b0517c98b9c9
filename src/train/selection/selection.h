/* Which of a model's initializers training changes. */
#ifndef OL_TRAIN_SELECTION_H
#define OL_TRAIN_SELECTION_H

#include "runtime/stage.h"
#include "train/loss/objective.h"

typedef struct {
  ol_arena arena;
  ol_value_list parameters; /* the weights that get a gradient */
  ol_value_list statistics; /* BatchNorm's running ones */
  ol_value_list stopped;    /* values that pass no gradient on */
  size_t *places;           /* by id, in `parameters` or `statistics`; see ol_index_selection */
} ol_selection;

typedef enum { OL_IF_TRAINABLE, OL_TRAINS, OL_NEVER_TRAINS } ol_verdict;

/* What an adapter has decided. Beyond that, nothing trains unless a pattern says so. */
typedef struct {
  const ol_verdict *verdicts; /* by id */
  ol_patterns required;       /* those of the trainable patterns that have yet to match */
} ol_preselection;

/* `decided` is NULL without an adapter.
 * Also finds what would keep the loss from being differentiated, before any data is given. Release
 * the arena even if this fails. */
ol_status ol_select(const ol_engine *engine, const orlop_trainer_options *options,
                    const ol_preselection *decided, const ol_objective *objective, ol_notes *notes,
                    ol_selection *selection);

/* For a selection that is final. `graph` is the one that its values belong to. */
ol_status ol_index_selection(ol_selection *selection, const ol_graph *graph);

/* Where `values`, which are an indexed selection's parameters or statistics, have `value`. SIZE_MAX
 * if they lack it, or if it is NULL. */
size_t ol_selected_place(const ol_selection *selection, const ol_value_list *values,
                         const ol_value *value);

/* How a program gets an initializer that the trainer holds in `stored`. */
ol_given ol_given_state(const ol_value *initializer, ol_tensor *stored);

#endif
