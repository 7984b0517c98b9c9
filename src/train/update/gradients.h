/* The gradients that a trainer has gathered for its next update. */
#ifndef OL_TRAIN_UPDATE_GRADIENTS_H
#define OL_TRAIN_UPDATE_GRADIENTS_H

#include "train/update/arithmetic.h"

typedef enum {
  OL_GRADIENTS_ZERO, /* whatever `sums` holds */
  OL_GRADIENTS_HELD, /* the next batch's are added to them */
  OL_GRADIENTS_SPENT /* they can be read, but the next batch's replace them */
} ol_gradients_state;

/* Zeroed, it has to be given `sums`. */
typedef struct {
  ol_gradients_state state;
  ol_store sums;
  ol_store addends; /* made for the first batch that is added to others */
  uint64_t batches; /* in the sums, while they are held */
  bool knows_norm;
  double norm;
} ol_gradients;

void ol_gradients_release(ol_gradients *g);

/* Where the next batch's gradients go. Whatever happens to that store, held gradients stay. */
ol_status ol_gradients_open(ol_gradients *g, const ol_value_list *parameters, ol_store **target);

/* Makes what was written there the gradients, once any that are held have been added to it. `norm`
 * is its norm, or NULL if that was not worked out. */
void ol_gradients_take(ol_gradients *g, const double *norm);

/* Leaves them to be read, until the next batch's replace them. */
void ol_gradients_spend(ol_gradients *g);

ol_status ol_gradients_scale(ol_gradients *g, const ol_engine *engine, float factor);

void ol_gradients_reset(ol_gradients *g);

/* Lets the caller change `sums`. */
void ol_gradients_edit(ol_gradients *g);

#endif
